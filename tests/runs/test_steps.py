"""Stateful models run for several steps, and each step is held to the right answer for the state that it had."""

import numpy as np
import onnx
import pytest

from opgold import Case, Known, Onnx, check, uniform
from support.models import write_folder
from support.runs import run_opgold
from support.shipped import to_ort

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


def test_compare_holds_every_step_across_formats_and_with_no_golden(tmp_path):
    original = decoder(tmp_path / "a.onnx")
    right, wrong = to_ort(original, decoder(tmp_path / "b.onnx", gain=1.01))
    for baseline, change in ((original, "broke"), (right, "differs")):
        done = run_opgold("compare", baseline, wrong)
        assert (done.status, done.records[1]["details"]["change"]) == (1, change), done.output
        assert done.records[1]["message"].startswith("step 2: ")
    done = run_opgold("compare", original, right, "--seconds", 0.05, "--slower-than", 1000)
    assert (done.status, done.records[1]["runs"]["made"]) == (0, 16), done.output
    assert "Time and memory are those of its first step" in done.output


def test_a_baseline_that_fails_at_a_later_step_does_not_spare_the_candidate_the_others(fault, tmp_path):
    """The candidate has no Neg, so it has only a fault of its own, which the first step alone shows."""
    fault("third")
    (tmp_path / "a.onnx").write_bytes(AS_A_FILE)
    other = Onnx("c = Min(sum, most)\ntotal = Add(c, x)", constants={"most": 2.0})
    (tmp_path / "b.onnx").write_bytes(other.build(dict.fromkeys(("x", "sum"), np.zeros(3, "float32"))).data)
    flags = ("--feedback=sum=total", "--input=sum=[3,3,3]", "--input=x=[-1,-1,-1]")
    baseline, candidate = run_opgold("compare", "a.onnx", "b.onnx", *flags, cwd=tmp_path).records
    assert (baseline["tags"]["data_set"], candidate["outcome"]) == ("step 3", "wrong")


@pytest.mark.parametrize("runtime", ["onnxruntime", "litert"])
def test_every_data_set_takes_its_steps(session, tmp_path, runtime):
    x = np.float32([1, 2, 3])
    for number, gain in enumerate((2, 2, 5)):
        write_folder(tmp_path, ACCUMULATOR, {"x": x, "sum": x}, {"total": gain * x}, data_set=number)
        (result,) = session.check(tmp_path, runtime=runtime, feedback={"sum": "total"}, feedback_steps=3, repeat=1)
        if number == 1:
            assert (result.outcome, result.runs["made"]) == ("ok", 6), result.message
    assert (result.outcome, result.tags["data_set"]) == ("wrong", "test_data_set_2")


def test_a_decoder_goes_on_from_stored_inputs_and_says_when_it_does_not(session, tmp_path):
    (first := tmp_path / "test_data_set_0").mkdir()
    (second := tmp_path / "test_data_set_1").mkdir()
    decoder(tmp_path / "model.onnx")
    inputs = {"input_ids": [[0]], "attention_mask": [[1]], "position_ids": [[0]]}
    np.savez(first / "inputs.npz", **inputs, **{"past_key_values.0.key": np.zeros((1, 1, 0, 2), "f4")})
    np.savez(first / "outputs.npz", **dict.fromkeys(("logits", "present.0.key"), np.float32([[[[-1, -2]]]])))
    np.savez(second / "inputs.npz", input_ids=[[1, 2]])
    (result,) = session.check(tmp_path, repeat=1)
    assert (result.outcome, result.runs["made"]) == ("ok", 1 + 8), result.message
    assert any("--feedback-steps" in note for note in result.notes)


def test_a_cache_that_is_not_fed_back_is_named(session):
    model = onnx.load_from_string(Onnx("y = Neg(past_key_values)").build({"past_key_values": np.zeros(2, "f4")}).data)
    assert "Only one step ran" in session.check(model)[0].notes[-1]


def test_steps_do_not_count_as_tries_of_a_rare_failure(session):
    known = Known("onnxruntime", outcome="wrong", mismatch="values", rate=0.5)  # which 20 clean passes clear
    inputs = {"x": [1.0], "sum": [0.0]}
    cases = [
        Case("sum", ACCUMULATOR, inputs=inputs, feedback={"sum": "total"}, known=known, repeat=n) for n in (19, 20)
    ]
    assert [each.verdict for each in session.check(cases)] == ["known", "fixed"]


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
