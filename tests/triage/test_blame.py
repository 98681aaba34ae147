"""`blame` on real bugs."""

from dataclasses import replace

import numpy as np
import pytest

from opgold import Onnx
from opgold.engine.core import Engine
from opgold.extend import Executor, Report, WorkerExecutor
from opgold.runtimes.onnxruntime.optimiser import KNOWN_RULES
from opgold.triage.blame import blame, passes_of
from opgold.triage.suspect import confirm
from support.buried import ort, report
from support.models import write_folder
from support.runs import run_opgold
from support.triage_cases import CHAIN, case_of, tamper
from support.wheels import need_wheel


@pytest.fixture(scope="module")
def engine():
    with Engine() as engine:
        yield engine


def blamed(engine, case, release=None):
    return blame(confirm(engine, case, ort(release), runs=2))


@pytest.mark.parametrize(
    ("name", "release", "cures"),
    [
        ("pad_max_pool_fusion", "1.17.3", [{"Pad_Fusion"}]),
        ("cast_div_mul_dangling", "1.31.1", [{"CastElimination"}, {"DivMulFusion"}]),
        ("layer_norm_keepdims", "1.31.1", [{"LayerNormFusionL1", "SimplifiedLayerNormFusion"}]),
        ("qdq_int32_propagation", "1.17.3", [{"QDQPropagationTransformer"}]),
    ],
)
def test_it_names_every_smallest_cure(engine, name, release, cures):
    assert sorted(map(set, blamed(engine, report(name).test, release).cures), key=sorted) == cures


def test_it_blames_nothing_for_what_survives_without_optimisation(engine):
    found = blamed(engine, report("cast_int_bool_chain").test, "1.17.3")
    assert (found.cures, found.settled) == ([], True)
    assert "survives with all optimisation off" in found.summary


def test_passes_that_the_case_turns_off_stay_off(engine):
    case = report("layer_norm_keepdims").test
    case = replace(case, case=replace(case.case, options={"disabled_optimizers": ["LayerNormFusionL1"]}))
    assert blamed(engine, case, "1.31.1").cures == [("SimplifiedLayerNormFusion",)]


def test_the_names_come_from_the_release_itself(engine):
    old, new = (passes_of(engine, ort(release)) for release in ("1.17.3", "1.31.1"))
    assert "CastChainElimination" in set(new.names) - set(old.names)
    assert set(KNOWN_RULES) <= set(new.names)
    assert "ConstantFolding" in old.likely


def test_a_rule_is_still_named_where_the_library_is_out_of_reach(engine, monkeypatch):
    monkeypatch.setattr(WorkerExecutor, "call", Executor.call)
    assert blamed(engine, report("relu_clip_double").test, "1.31.1").cures == [("FuseReluClip",)]


def test_it_admits_when_no_name_helps(engine, monkeypatch):
    tamper(monkeypatch, lambda types, job, *_: None if job.variant else Report("refused", "load", "No."))
    found = blamed(engine, case_of(CHAIN))
    assert (found.cures, found.settled) == ([], False)


def test_the_command():
    run = run_opgold("blame", "suites/ort/pad_max_pool_fusion.py", "--runtime", "onnxruntime==1.31.1")
    assert (run.status, "disabled_optimizers=['Pad_Fusion']" in run.output) == (0, True), run.output
    run = run_opgold("blame", "suites/ort")
    assert (run.status, "Name one" in run.output) == (2, True)


def padded_pool(folder, stored, more=""):
    """Release 1.17.3 fuses the Pad into the MaxPool, and so loses its zeros."""
    model = Onnx(
        f"p = Pad(x, pads) y = MaxPool<kernel_shape=[2], pads=[0, 0]>(p) {more}",
        constants={"pads": np.int64([0, 0, 1] * 2)},
    )
    write_folder(
        folder / "m", model, {"x": np.float32([[[-1, -1]]])}, {k: np.float32([[v]]) for k, v in stored.items()}
    )


def test_a_wrong_stored_output_does_not_hide_the_pass_that_spoils_another(tmp_path):
    padded_pool(tmp_path, {"y": [0, -1, 0], "z": [1, 5]}, "z = Neg(x)")
    run = run_opgold("blame", "m", "--runtime", "onnxruntime==1.17.3", "--runs", "1", cwd=tmp_path)
    assert "Turning off Pad_Fusion cures it" in run.output


def test_outputs_stored_from_a_faulty_release_do_not_accuse_the_mended_one(tmp_path):
    padded_pool(tmp_path, {"y": [-1, -1, -1]})
    run = run_opgold("repro", "m", "--good", "onnxruntime==1.17.3", "--runs", "1", "--out", "issue", cwd=tmp_path)
    assert run.status == 1
    assert "is not accused" in run.output


def test_a_pass_of_coremltools_is_named_with_its_workaround():
    need_wheel("coremltools")
    run = run_opgold("blame", "suites/coreml/const_over_conv.py::constant-over-conv", "--runs", "1")
    assert run.status == 0, run.output
    assert "Turning off common::fuse_conv_scale cures it." in run.output
    assert "remove_passes(['common::fuse_conv_scale'])" in run.output


def test_a_refusal_that_names_a_block_of_coremltools_is_the_same_in_each_run():
    need_wheel("coremltools")
    run = run_opgold("blame", "suites/coreml/matmul_output_with_bias.py::default-passes", "--runs", "2")
    assert run.status == 0, run.output
    assert "Turning off common::fuse_matmul_weight_bias cures it." in run.output
