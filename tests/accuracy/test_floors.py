"""Ruins that a figure of all samples together would hide, and sound models that look like them."""

import numpy as np
import pytest

from opgold import OpgoldError, Tolerance
from opgold.golden.floors import Floors
from support.runs import run_opgold, write_suite
from support.shrunk import net_of

RANDOM = np.random.default_rng(0)
ROWS = RANDOM.normal(size=(400, 1, 16))
MASK = np.eye(16)[0] * -1e4
TWO = 0.5 + RANDOM.normal(0, 0.03, (8, 1, 1)) * [1, -1]
RARE = RANDOM.random((8, 1, 400)) < 0.01


def first_times(factor, rows=ROWS):
    return np.concatenate([rows[:1] * factor, rows[1:]])


def held(name, got, want, **limits):
    floors = Floors(Tolerance(**limits))
    for index, (ours, right) in enumerate(zip(got, want, strict=True)):
        floors.add({name: ours}, {name: right}, f"sample {index}")
    return floors


@pytest.mark.parametrize(
    ("name", "got", "want", "limits", "words"),
    [
        ("boxes", first_times(0), ROWS, {}, "sample 0 is ruined"),
        ("boxes", first_times(0), ROWS, {"min_sqnr": 20}, "sample 0 is ruined"),
        ("logits", ROWS[::-1] + MASK, ROWS + MASK, {"min_sqnr": 25}, "top-5 agreement is"),
        ("y", ROWS * 100, ROWS, {"min_top1": 0.9}, "SQNR is -39.9 dB"),
        ("y", TWO[..., ::-1], TWO, {}, "top-1 agreement is 0,"),
        ("mask", RARE & False, RARE, {"min_top1": 0.98}, "False everywhere"),
    ],
)
def test_a_ruin_is_wrong_though_the_limits_are_met(name, got, want, limits, words):
    (mismatch,) = held(name, got, want, **limits).mismatches()
    assert words in mismatch.text


@pytest.mark.parametrize(
    ("name", "got", "want", "limits", "warns"),
    [
        ("wave", first_times(0), first_times(1e-3), {"min_sqnr": 25}, True),  # silence, rounded to zero
        ("y", first_times(0)[..., :1], ROWS[..., :1], {}, True),  # one number
        ("logits", first_times(-1), ROWS, {"min_top1": 0.98}, True),
        ("y", ROWS * 0.5, ROWS, {"min_sqnr": 5}, False),
        ("y", ROWS[::-1] + MASK, ROWS + MASK, {"min_sqnr": 25, "min_top1": 0}, False),
        ("label", np.full((8, 1), 3), np.array([[3]] * 7 + [[4]]), {}, False),
    ],
)
def test_what_a_sound_model_may_do_is_at_most_a_warning(name, got, want, limits, warns):
    floors = held(name, got, want, **limits)
    assert (floors.mismatches(), bool([*floors.warnings()])) == ((), warns)


@pytest.mark.parametrize("text", ["y = Relu(x)", "r = Relu(x) y = NonZero(r)", "r = Relu(x) y = Log(r)"])
def test_samples_that_bring_out_nothing_are_never_green(text, session, tmp_path):
    net = net_of(text, {}, [{"x": np.float32([1, 2, 3])}], tmp_path)
    with pytest.raises(OpgoldError, match="nothing to measure"):
        net.measure(session, net.save(), inputs=[{"x": np.float32([-1, -2, -3])}])
    assert net.measure(session, net.save()).outcome == "ok"


def test_a_zeroed_sample_makes_the_run_wrong(session, tmp_path):
    samples = [{"x": np.float32(row)} for row in 2 + RANDOM.random((20, 1, 16))]
    samples[18]["x"] *= -1
    net, other = (net_of(f"y = {operator}(x)", {}, samples, tmp_path) for operator in ("Abs", "Relu"))
    result = net.measure(session, other.save("other"))
    assert (result.outcome, result.accuracy["culprit"]) == ("wrong", "node_y"), result.notes
    assert "inputs[18] is ruined" in result.message


def test_a_suite_has_the_same_floors(tmp_path):
    write_suite(
        tmp_path,
        """
        scores = np.float32([range(8)])
        def case(name, gain):
            model, limit = Onnx("y = Mul(x, gain)", constants={"gain": np.float32(gain)}), Tolerance(min_top1=0.9)
            return Case(name, model, inputs={"x": scores}, expected={"y": scores}, tolerance=limit)
        suite = Suite(cases=[case("sound", 1.01), case("amplified", 100)])
        """,
    )
    assert run_opgold("check", "suites", cwd=tmp_path).by_case("outcome") == {"sound": "ok", "amplified": "wrong"}
