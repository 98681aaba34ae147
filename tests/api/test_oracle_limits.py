"""The oracle is held to the limits of time and memory, whatever asks it."""

import numpy as np

from opgold import Case, Onnx, Suite
from support.text_models import parse

LOOP = (
    "y = Loop(n, c, x) <body = b (int64 i, bool c, float[1] v) => (bool d, float[1] w) { d = Identity(c) w = Sin(v) }>"
)


def test_a_suites_endless_golden_costs_one_case(session):
    model = Onnx(LOOP, constants={"n": np.array(10**12), "c": np.array(True)}, outputs={"y": "float[1]"})
    cases = [
        Case("long", model, inputs={"x": [1.0]}, timeout=0.5),
        Case("after", Onnx("y = Neg(x)"), inputs={"x": [1.0]}),
    ]
    long, after = session.check(Suite(cases=cases))
    assert (long.outcome, after.outcome) == ("error", "ok")
    assert "0.5 s" in long.message


def test_a_small_graph_cannot_pass_the_limit_of_memory(session, monkeypatch):
    model = parse("""g (float[300,1,1] a, float[1,300,1] b, float[1,1,300] c) => (float[1,1,1] y) {
        s = Add(a, b) t = Add(s, c) y = ReduceMax(t) }""")
    monkeypatch.setenv("OPGOLD_LIMITS_MAX_MEMORY_MB", "50")
    (result,) = session.check(model)
    assert result.outcome == "unavailable"
    assert "--max-memory-mb" in result.message
