"""Packages as coremltools writes them."""

import shutil

import numpy as np
import pytest

from opgold.errors import BadInput
from support.runs import run_opgold
from support.shipped import make_packages
from support.text_models import check, data_of, save

EMULATED = {"runtime": "coreml:emulated"}
WEIGHTS = "model.mlpackage/Data/com.apple.CoreML/weights/weight.bin"
SPEC = "model.mlpackage/Data/com.apple.CoreML/model.mlmodel"


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    return make_packages(tmp_path_factory.mktemp("packages"))


@pytest.fixture
def copy(packages, tmp_path):
    return shutil.copytree(packages / "int8", tmp_path / "copy")


@pytest.mark.parametrize(
    "name", ["operations", "float16", "classifier", "image", "int8", "int4", "palette2", "palette3"]
)
def test_it_is_right_by_its_stored_outputs(session, packages, name):
    result = check(session, packages / name, **EMULATED)
    assert (result.outcome, result.golden, result.emulated) == ("ok", "files", True), result.message


def test_other_stored_outputs_are_wrong(session, packages, copy):
    shutil.copy(packages / "int4/outputs.npz", copy)
    assert check(session, copy, **EMULATED).outcome == "wrong"


@pytest.mark.parametrize(
    ("name", "factor", "outcome"), [("deep", 1.015, "ok"), ("deep", 1.05, "wrong"), ("float16", 1.015, "wrong")]
)
def test_float16_may_drift_further_in_a_deep_network(session, packages, tmp_path, name, factor, outcome):
    copy = shutil.copytree(packages / name, tmp_path / name)
    np.savez(copy / "outputs.npz", y=np.load(copy / "outputs.npz")["y"] * np.float32(factor))
    assert check(session, copy, **EMULATED).outcome == outcome


def test_a_flexible_input_keeps_to_its_range(session, packages):
    path = packages / "flexible/model.mlpackage"
    result = check(session, path, **EMULATED)
    assert (result.outcome, result.outputs["y"].shape) == ("unavailable", (2, 6))
    assert check(session, path, shapes={"x": (5, 64)}, **EMULATED).outputs["y"].shape == (5, 6)
    run = session.check(path, shapes={"x": (6, 64)}, **EMULATED)[0]
    assert (run.outcome, run.bad_input) == ("error", True)
    assert "[1..5, 64..64]" in run.message


def test_each_function_is_a_case(session, packages):
    dense, negate = session.check(packages / "functions.mlpackage", inputs={"z": [1, 2, 3]}, **EMULATED)
    assert (dense.case.rpartition("::")[2], dense.outputs["y"].shape) == ("dense", (1, 6))
    assert negate.outputs["y"].tolist() == [-1, -2, -3]


def test_a_float16_package_is_held_against_its_original(packages, tmp_path):
    text, weight = (
        "g (float[n,64] data) => (float[n,6] out) { out = Gemm<transB=1>(data, w) }",
        np.load(packages / "weight.npy"),
    )
    for name, factor in (("right", 1), ("wrong", 1.03)):
        save(tmp_path / "originals" / f"{name}.onnx", text, w=weight * np.float32(factor))
        shutil.copytree(packages / "float16/model.mlpackage", tmp_path / f"{name}.mlpackage")
    for name, status, outcome in (("right", 0, "ok"), ("wrong", 1, "wrong")):
        run = run_opgold(
            "compare", f"originals/{name}.onnx", f"{name}.mlpackage", "--runtime=coreml:emulated", cwd=tmp_path
        )
        assert (run.status, [each["outcome"] for each in run.records]) == (status, ["ok", outcome]), run.output
        assert "The input data is matched as x by position, float16." in run.output


@pytest.mark.parametrize(
    ("part", "keep", "message"),
    [
        ("model.mlpackage/Manifest.json", 20, "no readable Manifest.json"),
        (SPEC, 200, "truncated or damaged"),
        (SPEC, None, "does not exist"),
        (WEIGHTS, b"version https://git-lfs.github.com/spec/v1", "Git LFS pointer"),
    ],
)
def test_a_damaged_package_is_named(copy, part, keep, message):
    data = (copy / part).read_bytes()
    (copy / part).unlink()
    if keep:
        (copy / part).write_bytes(keep if isinstance(keep, bytes) else data[:keep])
    with pytest.raises(BadInput, match=message):
        data_of(copy)


def test_cut_weights_are_not_the_runtimes_fault(session, copy):
    (copy / WEIGHTS).write_bytes((copy / WEIGHTS).read_bytes()[:200])
    result = check(session, copy, **EMULATED)
    assert (result.outcome, result.bad_input) == ("error", True), result.message


def test_an_option_for_converting_is_not_passed_over(session, copy):
    assert "converted already" in check(session, copy, options={"compute_precision": "float16"}, **EMULATED).message
