"""If, Loop and Scan."""

from dataclasses import replace
from typing import Any

import numpy as np

from opgold.hunt.draft import Draft, Value
from opgold.hunt.parts import X, activation, its_shape, operand
from opgold.hunt.terms import Const, Input, Op, between, branch, given, nonzero, one_of, usually

switch = Const(shape=usually((), (1,)), dtype="bool", fed=0.4)


def guarded(x: Value) -> Op:
    """The branch that is never taken may hold what has no answer, which is what a guard is for."""
    constant = Const(between(-1, 1), fed=0)
    risky = one_of(
        Op("Div Mod", constant, constant),
        Op("Gather", Const(shape=[2], fed=0), Const(between(-4, 4), fed=0)),
        Op("Sqrt Log Reciprocal", constant),
    )
    dead = branch(Op("Add Mul", x, risky))
    return Op("If", Const(1, dtype="bool", fed=0.7), then_branch=branch(Op("Neg Abs", x)), else_branch=dead)


def step(state: Value, other: Any) -> Any:
    return one_of(Op("Add Sub Max", state, other), Op("Add", activation(state), other))


def stateful(operator: str, d: Draft, x: Value, operands: list[Value], **keywords: Any) -> tuple[Value, ...]:
    """Its last state, whose rank onnx does not infer, and what each step gave."""
    last, each = d.node(operator, operands, keywords, 2)
    d.results[-2:] = results = replace(last, shape=x.shape), replace(each, shape=(-1, *x.shape))
    return results


def loop(d: Draft, _: Value) -> tuple[Value, ...]:
    x, trips = d.draw(X, None), d.tensor(np.array(d.rng.randint(1, 3)), fed=d.chance(0.3))
    count, going, state = d.argument("int64", ()), d.argument("bool", ()), d.argument(x.dtype, x.shape)
    new = step(state, one_of(x, operand(its_shape)))
    goes_on = usually(Op("Identity", going), Op("Less", count, 1))
    body = d.draw(
        branch(goes_on, new, one_of(Op("Identity", state), Op("Neg", state)), taking=[count, going, state]), x
    )
    return stateful("Loop", d, x, [trips, d.tensor(np.array(True)), x], body=body)


def scan(d: Draft, _: Value) -> tuple[Value, ...]:
    x = d.draw(X, None)
    rows = d.draw(Const(shape=[d.rng.randint(1, 3), *x.shape], dtype=x.dtype, fed=0.8), x)
    state, row = d.argument(x.dtype, x.shape), d.argument(x.dtype, x.shape)
    body = d.draw(branch(step(state, row), Op("Mul", state, row), taking=[state, row]), x)
    return stateful("Scan", d, x, [x, rows], body=body, num_scan_inputs=1)


TURNS = 3
PATTERNS = {
    "branches": given(
        [X],
        lambda x: Op(
            "If",
            switch,
            then_branch=branch(one_of(activation(x), Op("Identity", x), Op("Add Mul", x, Const()))),
            else_branch=branch(one_of(activation(Op("Neg", x)), Op("Div", x, Const(nonzero)))),
        ),
    ),
    "guarded": given([one_of(X, Input(dtypes=("int32", "int64")))], guarded),
    "repeated": one_of(loop, scan),
}
