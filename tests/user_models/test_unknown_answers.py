"""Outputs that are random, or beyond the oracle, are never `wrong` for that and never green."""

import numpy as np
import pytest
from onnx import numpy_helper

from opgold import uniform
from support.runs import run_opgold
from support.text_models import check, save

NOISY = """g (float[n] x) => (float[n] sure, float[n] noisy) {
    sure = Mul(x, k) r = RandomNormalLike(x) noisy = Add(sure, r) }"""
CONTRIB = """g (float[n] x) => (float[n] sure, float[n] odd) {
    sure = Neg(x) t = Mul(x, k) odd = com.microsoft.SampleOp(t) }"""
QUICK = ("--seconds", "0.05", "--slower-than", "1000")


def store(folder, **tensors):
    (folder / "test_data_set_0").mkdir(exist_ok=True)
    for file, values in tensors.items():
        tensor = numpy_helper.from_array(np.float32(values))
        (folder / "test_data_set_0" / f"{file}.pb").write_bytes(tensor.SerializeToString())


def test_a_random_output_is_said_to_be_so(tmp_path):
    run = run_opgold("check", save(tmp_path / "m.onnx", NOISY, k=2.0))
    assert (run.status, run.record["outcome"], run.record["golden"]) == (1, "unavailable", "oracle")
    assert "noisy: RandomNormalLike makes it random" in run.output


def test_beside_it_the_others_are_still_checked(session, tmp_path):
    save(tmp_path / "model.onnx", NOISY, k=2.0)
    store(tmp_path, input_0=[1], output_0=[2], output_1=[99])
    assert check(session, tmp_path).outcome == "unavailable"
    assert check(session, tmp_path, ignore_outputs=("noisy",)).outcome == "ok"
    assert check(session, tmp_path, ignore_outputs=("noisy", "sure")).outcome == "unavailable"
    store(tmp_path, output_0=[3])
    result = check(session, tmp_path)
    assert (result.outcome, result.message[:5]) == ("wrong", "sure:")
    assert "noisy" not in result.message


@pytest.mark.parametrize(
    ("node", "mean", "deviation"),
    [
        ("RandomNormalLike<mean=3.0, scale=2.0>(x)", 3, 2),
        ("RandomNormal<shape=[50, 100]>()", 0, 1),
        ("RandomUniformLike<low=-3.0, high=3.0>(x)", 0, 3**0.5),
        ("RandomUniform<shape=[50, 100]>()", 0.5, 12**-0.5),
        ("Bernoulli(p)", 0.2, 0.4),
    ],
)
def test_frozen_noise_is_checked_and_keeps_its_distribution(session, tmp_path, node, mean, deviation):
    text = f"g (float[50,100] x) => (float[50,100] y) {{ y = {node} }}"
    path = save(tmp_path / "m.onnx", text, p=np.full((50, 100), 0.2, np.float32))
    before = path.read_bytes()
    result = check(session, path, freeze_random=True)
    assert result.outcome == "ok", result.message
    assert "were not tested" in result.notes[-1]
    assert (result.outputs["y"].mean(), result.outputs["y"].std()) == pytest.approx((mean, deviation), abs=0.08)
    assert path.read_bytes() == before


def test_an_operator_that_the_oracle_lacks_is_named(session, tmp_path):
    result = check(session, save(tmp_path / "m.onnx", CONTRIB, k=2.0))
    assert (result.outcome, result.verdict) == ("unavailable", "skipped")
    assert "odd: the oracle lacks the operator com.microsoft.SampleOp" in result.message


def test_compare_times_a_random_model_but_does_not_pass_it(tmp_path):
    run = run_opgold("compare", save(tmp_path / "m.onnx", NOISY, k=2.0), *QUICK)
    assert (run.status, run.records[1]["outcome"]) == (1, "unavailable")
    assert run.records[1]["timing"][0]["conclusion"] != "not timed"
    assert "--freeze-random" in run.output


@pytest.mark.parametrize(("text", "flags", "change"), [(NOISY, ["--freeze-random"], "broke"), (CONTRIB, [], "differs")])
@pytest.mark.parametrize("k", [2.0, 2.01])
def test_compare_catches_a_changed_weight(tmp_path, text, flags, change, k):
    paths = save(tmp_path / "a.onnx", text, k=2.0), save(tmp_path / "b.onnx", text, k=k)
    run = run_opgold("compare", *paths, *flags, *QUICK)
    assert (run.status, run.records[1]["details"]["change"] == change) == (k != 2, k != 2), run.output


def test_a_change_to_one_layer_of_a_deep_model_is_caught(session, tmp_path):
    layers = " ".join(f"m{i} = MatMul(h{i}, w{i}) t{i} = Tanh(m{i}) h{i + 1} = Add(h{i}, t{i})" for i in range(12))
    text = f"g (float[4,32] h0) => (float[4,32] h12) {{ {layers} }}"
    weights = {f"w{i}": uniform(-0.2, 0.2, shape=(32, 32)).draw(str(i)) for i in range(12)}
    save(tmp_path / "model.onnx", text, **weights)
    store(tmp_path, input_0=uniform(shape=(4, 32)).draw("x"))
    store(tmp_path, output_0=check(session, tmp_path).outputs["h12"])
    assert check(session, tmp_path).outcome == "ok"
    save(tmp_path / "model.onnx", text, **{**weights, "w6": weights["w6"] * np.float32(1.001)})
    assert check(session, tmp_path).outcome == "wrong"
