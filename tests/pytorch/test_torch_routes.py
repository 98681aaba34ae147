"""The real coremltools, litert-torch, tico and ExecuTorch. They take gigabytes, so these run only with --pytorch."""

import subprocess

import numpy as np
import pytest

from opgold import Case, Placement, Session, Torch, uniform
from opgold.devices import environments
from opgold.suite.target import Runtime
from support.pytorch import computing, two_ways
from support.runs import run_opgold

X = {"x": uniform(shape=(4, 16))}
COREML, LITERT, TICO, EXECUTORCH = ROUTES = ["coremltools.torch", "litert-torch", "tico", "executorch:xnnpack"]
every_route = pytest.mark.parametrize("route", ROUTES)


@pytest.fixture(scope="module", autouse=True)
def session(request):
    if not request.config.getoption("pytorch"):
        pytest.skip("It installs four converters, with PyTorch. To accept that, add --pytorch, or run tox -e pytorch.")
    with Session(timeout=300) as session:
        yield session


def check(session, route, model, inputs=X, **fields):
    (result,) = session.check(Case("case", model, inputs=inputs, **fields), runtime=route)
    return result


def awkward():
    """It has a scalar, an input that it ignores, and outputs whose names are no identifiers."""
    import torch

    class Awkward(torch.nn.Module):
        def forward(self, z, unused, a, times=3):
            return {"z.total": (z * times - a).sum((0, 1)), "a / b": a - z, "0": z * a}

    return Awkward()


def counting(start):
    import torch

    class Counting(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.register_buffer("total", torch.full((4, 16), start))

        def forward(self, x):
            return self.total.add_(x) * 2

    return Counting()


@every_route
def test_tensors_keep_their_names_and_the_result_has_the_releases(session, route):
    result = check(session, route, Torch(awkward), dict.fromkeys(("a", "unused", "z"), uniform(shape=(2, 3))))
    assert result.outcome == "ok", result
    assert {name: each.shape for name, each in result.outputs.items()} == {"z.total": (), "a / b": (2, 3), "0": (2, 3)}
    assert result.environment["torch"].startswith("2.13.0")
    runner = {COREML: "coreml:emulated", LITERT: "litert", TICO: "onert", EXECUTORCH: ""}[route]
    assert result.details.get("ran_on", "").partition(" ")[0] == runner


@every_route
@pytest.mark.parametrize(("exported", "mismatch"), [("x * 2.0002", "values"), ("(x * 2).reshape(1, 4, 16)", "shape")])
def test_a_planted_fault_is_wrong_and_is_the_converters(session, route, exported, mismatch):
    result = check(session, route, Torch(two_ways, exported=exported, eager="x * 2"))
    assert result.outcome == "wrong", result
    assert [(each.kind, each.cause) for each in result.mismatches] == [(mismatch, "converter")]
    assert f"The fault is {route.partition(':')[0]} {result.version}'s" in result.message


@pytest.mark.parametrize("route", [LITERT, TICO, EXECUTORCH])
def test_an_output_too_many_is_wrong(session, route):
    result = check(session, route, Torch(two_ways, exported="x * 5, x + x", eager="x + x"))
    assert result.outcome == "wrong", result


def test_core_ml_gives_booleans_and_an_output_that_is_an_input_or_is_returned_twice(session):
    result = check(session, COREML, Torch(computing, expression="[x] + [x.exp(), x > 0] * 2"))
    assert (result.outcome, len(result.outputs)) == ("ok", 5), result


@pytest.mark.parametrize("route", [COREML, LITERT, TICO])
def test_an_operator_that_the_converter_lacks_is_its_refusal(session, route):
    result = check(session, route, Torch(computing, expression="x.digamma()"))
    assert (result.outcome, result.stage) == ("refused", "convert"), result


def test_core_ml_gets_float16s_tolerance_only_when_that_is_asked_for(session):
    halved = check(session, COREML, Torch(computing, expression="x.exp()"), options={"compute_precision": "float16"})
    assert halved.outcome == "ok", halved
    assert halved.max_error > 1e-5
    unasked = check(session, COREML, Torch(two_ways, exported="x.half().exp().float()", eager="x.exp()"))
    assert unasked.outcome == "wrong", unasked


@pytest.mark.parametrize("route", [COREML, LITERT, TICO, "executorch:portable"])
def test_int64_stays_int64(session, route):
    result = check(session, route, Torch(computing, expression="x + x"), {"x": np.arange(4)})
    assert (result.outcome, result.outputs["output_0"].dtype) == ("ok", np.int64), result


def test_an_option_reaches_litert_torch(session):
    model = Torch(computing, expression="x.argmax(-1)")
    assert (result := check(session, LITERT, model)).outcome == "ok", result
    narrowed = check(session, LITERT, model, options={"enable_x64": False})
    assert narrowed.outputs["output_0"].dtype == np.int32


def test_an_option_reaches_tico(session):
    model = Torch(computing, expression="x @ torch.tensor([[0.5, 2.0]] * 16)")
    on, off = (check(session, TICO, model, options={"convert_rhs_const_mm_to_fc": each}) for each in (True, False))
    assert on.outcome == "ok", on
    assert on.details["converted_bytes"] != off.details["converted_bytes"]


SAVE = """
import sys, torch

class Shifted(torch.nn.Module):
    def forward(self, x, times, *, shift):
        return {"scaled": x * times, "moved": x - shift}

free = {0: torch.export.Dim("batch")}, None, None
program = torch.export.export(Shifted(), (torch.ones(2, 5), 3), {"shift": torch.ones(5)}, dynamic_shapes=free)
torch.export.save(program, sys.argv[1])
"""


def test_a_pt2_file_with_a_free_size_reaches_each_runtime(session, tmp_path):
    path, runtimes = tmp_path / "model.pt2", ["coreml:emulated", "litert", "onert", EXECUTORCH]
    with environments.using(environments.release_for(Runtime.parse(TICO)), print) as python:
        subprocess.run([python, "-c", SAVE, path], check=True)
    results = session.check(path, shapes={"x": (7, 5)}, runtime=runtimes)
    assert [(each.runtime, each.outcome) for each in results] == [(route, "ok") for route in ROUTES], results
    assert all(each.outputs["moved"].shape == (7, 5) for each in results)


def test_executorch_says_what_xnnpack_left(session):
    split = Torch(computing, expression="x.sigmoid().cumsum(-1).sigmoid()")
    seen = Placement(takes="some", partitions=2, fallback=["aten_cumsum_default"])
    assert (result := check(session, EXECUTORCH, split, placement=seen)).outcome == "ok", result
    assert check(session, EXECUTORCH, split, placement=Placement(takes="all")).outcome == "misplaced"
    assert check(session, EXECUTORCH, Torch(computing, expression="x.cumsum(-1)")).outcome == "misplaced"


def test_executorch_runs_a_module_with_state_once_and_its_loss_of_the_first_state_shows(session):
    result = check(session, EXECUTORCH, Torch(counting, start=0.0))
    assert result.outcome == "ok", result
    assert check(session, EXECUTORCH, Torch(counting, start=1.0)).outcome == "wrong"


def triage(command, route, folder, model, shape, *more):
    (folder / "case.py").write_text(
        "from opgold import Case, Suite, Torch, uniform\n"
        "from support.pytorch import computing, two_ways\n"
        f"suite = Suite(cases=[Case('c', Torch({model}), inputs={{'x': uniform(1, 2, shape={shape})}})])\n"
    )
    arguments = [folder / "case.py", f"--runtime={route}", "--runs=1", "--timeout=300", *more]
    done = run_opgold(command, *arguments, env={"PYTHONPATH": "tests"})
    assert done.status == 0, done.output
    return done.output


@every_route
def test_repro_writes_a_script_that_converts_and_fails(route, tmp_path):
    model = "two_ways, exported='x * 2, x * 4', eager='x * 2, x * 3'"
    said = triage("repro", route, tmp_path, model, (3,), "--out", tmp_path / "out")
    if route == COREML:  # only a Mac predicts
        assert (tmp_path / "out/made.mlpackage/Manifest.json").exists()
    else:
        assert f"The script fails on {route}" in said
    if route == LITERT:  # it admits no later one
        assert "ai-edge-litert==2.3." in (tmp_path / "out/ISSUE.md").read_text()


def test_repro_shows_that_xnnpack_took_nothing(tmp_path):
    said = triage("repro", EXECUTORCH, tmp_path, "computing, expression='x.cumsum(0)'", (3,), "--out", tmp_path / "out")
    assert f"The script fails on {EXECUTORCH}" in said


def test_blame_names_the_pass_of_coremltools(tmp_path):
    quotient = "torch.full([1, 2, 1, 1], 3.0) / torch.conv2d(x, torch.ones(2, 2, 1, 1))"
    assert "fuse_conv_scale" in triage("blame", COREML, tmp_path, f"computing, expression={quotient!r}", (1, 2, 3, 3))
