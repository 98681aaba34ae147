"""Stateful models run for several steps, and each step is held to the right answer for the state that it had."""

import numpy as np
import onnx
import pytest

from opgold import Case, Onnx, check, uniform
from support.runs import run_opgold

ACCUMULATOR = Onnx("minus = Neg(x)\ntotal = Sub(sum, minus)")
AS_A_FILE = ACCUMULATOR.build({"x": np.zeros(3, "float32"), "sum": np.zeros(3, "float32")}).data
DECODER = """
<ir_version: 8, opset_import: ["": 17]>
decoder (int64[batch, length] input_ids, float[batch, 1, past_length, 2] past, int64[batch, total] attention_mask,
         int64[batch, length] position_ids) => (float[batch, 1, 1, 2] logits, float[batch, 1, total, 2] present)
<float[5, 2] table = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, int64[1] one = {1}, int64[2] middle = {1, 2}, int64[1] two = {2},
 float gain = {GAIN}>
{
    words = Gather(table, input_ids)
    places = Cast<to=1>(position_ids)
    column = Unsqueeze(places, two)
    placed = Add(words, column)
    minus = Neg(placed)
    new = Unsqueeze(minus, one)
    old = Mul(past, gain)
    present = Concat<axis=2>(old, new)
    mask = Cast<to=1>(attention_mask)
    row = Unsqueeze(mask, middle)
    logits = MatMul(row, present)
}
"""


def decoder(path, gain=1.0):
    model = onnx.parser.parse_model(DECODER.replace("GAIN", str(gain)))
    names = {"past": "past_key_values.0.key", "present": "present.0.key"}
    for port in (*model.graph.input, *model.graph.output):
        port.name = names.get(port.name, port.name)
    for node in model.graph.node:
        node.input[:], node.output[:] = ([names.get(name, name) for name in side] for side in (node.input, node.output))
    onnx.save(model, path)
    return path


def test_a_decoder_with_optimums_names_needs_no_flags(session, tmp_path):
    (result,) = session.check(decoder(tmp_path / "d.onnx"))
    assert (result.outcome, result.runs["made"]) == ("ok", 16), result.message
    assert result.outputs["present.0.key"].shape == (2, 1, 16, 2)
    (longer,) = session.check(tmp_path / "d.onnx", dims={"past_length": 3, "length": 2}, feedback_steps=2, repeat=1)
    assert (longer.outcome, longer.runs["made"], longer.outputs["present.0.key"].shape) == ("ok", 2, (2, 1, 5, 2))


def test_a_wrong_step_is_named_and_has_the_cache_and_positions_of_its_turn(fault, tmp_path):
    fault("third")
    (result,) = check(decoder(tmp_path / "d.onnx"), inputs={"input_ids": [[0, 0]]})
    assert (result.outcome, result.tags["data_set"]) == ("wrong", "step 3")
    cache = result.outputs["present.0.key"] - 1
    assert cache.shape == (1, 1, 4, 2)
    assert (-cache[0, 0, :, 0] - np.arange(4)).tolist()[:2] == [1, 1]
    assert set(-cache[0, 0, :, 0] - np.arange(4)) <= {1, 3, 5, 7, 9}


def test_compare_holds_every_step_to_the_first_model(tmp_path):
    done = run_opgold("compare", decoder(tmp_path / "a.onnx"), decoder(tmp_path / "b.onnx", gain=1.01))
    assert done.status == 1
    assert done.records[1]["message"].startswith("step 2: ")


@pytest.mark.parametrize("runtime", ["onnxruntime", "litert"])
def test_a_case_feeds_its_outputs_back(session, runtime):
    """A model that is lowered gets a session for each step."""
    seen = []

    def expected(x, sum):
        seen.append((x, sum))
        return {"total": x + sum}

    inputs = {"x": uniform(shape=(3,)), "sum": np.zeros(3, "float32")}
    case = Case(
        "sum",
        Onnx("total = Add(x, sum)"),
        inputs=inputs,
        expected=expected,
        feedback={"sum": "total"},
        feedback_steps=4,
    )
    (result,) = session.check(case, runtime=runtime)
    assert (result.outcome, result.runs["made"]) == ("ok", 8), result.message
    assert len({x.tobytes() for x, _ in seen}) == len(seen) == 4
    np.testing.assert_allclose(seen[3][1], sum(x for x, _ in seen[:3]), atol=1e-6)


@pytest.mark.parametrize(
    ("more", "words"),
    [
        ({"feedback": {"total": "sum"}}, "Feedback is INPUT=OUTPUT"),
        ({"feedback_steps": 3}, "Name it with --feedback"),
    ],
)
def test_feedback_that_does_not_fit_is_bad_input(session, more, words):
    (result,) = session.check(onnx.load_from_string(AS_A_FILE), **more)
    assert result.bad_input
    assert words in result.message


def test_a_users_model_takes_feedback_from_the_command_line(fault, tmp_path):
    fault("stale")
    (tmp_path / "m.onnx").write_bytes(AS_A_FILE)
    record = run_opgold("check", tmp_path / "m.onnx", "--feedback", "sum=total").record
    assert record["message"].startswith("step 2: total")
    assert "--feedback=sum=total" in record["rerun"]
