"""ONNX Runtime's own format."""

import shutil

import numpy as np
import pytest

from opgold import uniform
from opgold.errors import BadInput
from opgold.formats import find_format
from opgold.formats.model_file import open_model
from support.shipped import to_ort
from support.text_models import check, data_of, save

TEXT = """g (int64[batch, 5] ids, float[batch, 5, 4] x, float gain) => (float[batch, 5, 4] y) {
    rows = Gather(table, ids) sum = Add(rows, x) y = Mul(sum, gain) }"""
TABLE = uniform(shape=(7, 4)).draw("table")


@pytest.fixture(scope="module")
def shipped(tmp_path_factory):
    return to_ort(save(tmp_path_factory.mktemp("ort") / "net.onnx", TEXT, table=TABLE))[0]


def test_it_has_the_ports_and_gets_the_inputs_of_its_original(shipped):
    original = shipped.with_suffix(".onnx")
    assert find_format("ort").ports(open_model(shipped)) == find_format("onnx").ports(open_model(original))
    np.testing.assert_equal(data_of(shipped).inputs, data_of(original).inputs)
    assert 1 < data_of(shipped).inputs["ids"].max() < len(TABLE)


def test_without_outputs_it_runs_and_is_not_green(session, shipped):
    result = check(session, shipped)
    assert (result.outcome, result.runtime, result.outputs["y"].shape) == ("unavailable", "onnxruntime", (2, 5, 4))


@pytest.mark.parametrize(("factor", "outcome"), [(1, "ok"), (1.01, "wrong")])
def test_stored_outputs_are_its_golden(session, shipped, tmp_path, factor, outcome):
    shutil.copy(shipped, tmp_path / "model.ORT")
    inputs = data_of(shipped).inputs
    np.savez(tmp_path / "inputs.npz", **inputs)
    np.savez(tmp_path / "outputs.npz", y=(TABLE[inputs["ids"]] + inputs["x"]) * inputs["gain"] * np.float32(factor))
    result = check(session, tmp_path)
    assert (result.outcome, result.golden) == (outcome, "files"), result.message


@pytest.mark.parametrize(
    "coarse",
    [
        "h = Cast<to=10>(x) n = Softmax(h) y = Cast<to=1>(n)",
        "q, s, z = DynamicQuantizeLinear(x) n = DequantizeLinear(q, s, z) y = Softmax(n)",
    ],
)
def test_coarse_arithmetic_inside_it_loosens_only_what_it_feeds(session, tmp_path, coarse):
    text = f"g (float[4,16] x) => (float[4,16] y, float[4,16] plain) {{ {coarse} plain = Exp(x) }}"
    to_ort(original := save(tmp_path / "model.onnx", text))
    original.unlink()
    np.savez(tmp_path / "inputs.npz", x=(x := uniform(shape=(4, 16)).draw("x")))
    y, plain = np.exp(x) / np.exp(x).sum(1, keepdims=True), np.exp(x)
    outcomes = []
    for outputs in ({"y": y, "plain": plain}, {"y": y[::-1], "plain": plain}, {"y": y, "plain": plain * 1.002}):
        np.savez(tmp_path / "outputs.npz", **outputs)
        outcomes.append(check(session, tmp_path).outcome)
    assert outcomes == ["ok", "wrong", "wrong"]


def test_a_file_that_is_cut_anywhere_gets_a_clear_error(shipped, tmp_path):
    data, path = shipped.read_bytes(), tmp_path / "cut.ort"
    for size in range(8, len(data) - 8, 37):
        path.write_bytes(data[:size])
        with pytest.raises(BadInput, match="truncated or damaged"):
            data_of(path)


@pytest.mark.parametrize(("holds", "named"), [(".ort", ".onnx"), (".ort", ".tflite"), (".onnx", ".ort")])
def test_a_wrong_ending_is_named(shipped, tmp_path, holds, named):
    with pytest.raises(BadInput, match=rf"ive it the ending \{holds}"):
        data_of(shutil.copy(shipped.with_suffix(holds), tmp_path / f"net{named}"))
