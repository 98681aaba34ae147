"""RNN, GRU and LSTM."""

from typing import Any

from opgold.hunt.draft import Draft, Value
from opgold.hunt.parts import FLAG
from opgold.hunt.terms import Const, Input, Op, Term, between, maybe, one_of, shapes

steps, WEIGHTS = Input(shapes(3, 3), dtypes=("float32",)), between(-1, 1)


def cell(gates: int) -> Term:
    def parameters(d: Draft, x: Value) -> dict[str, Any]:
        hidden, direction = d.rng.randint(1, 4), d.rng.choice(["forward", "reverse", "bidirectional"])
        ways = 1 + (direction == "bidirectional")
        state = maybe(Const(WEIGHTS, [ways, x.shape[1], hidden], fed=0.5))
        return {
            "hidden_size": hidden,
            "direction": direction,
            "W": Const(WEIGHTS, [ways, gates * hidden, x.shape[2]]),
            "R": Const(WEIGHTS, [ways, gates * hidden, hidden]),
            "B": maybe(Const(WEIGHTS, [ways, 2 * gates * hidden])),
            "P": maybe(Const(WEIGHTS, [ways, 3 * hidden])),
            "initial_h": state,
            "initial_c": state,
        }

    return parameters


TURNS = 1
PATTERNS = {
    "cell": one_of(
        Op("RNN", steps, more=cell(1), outputs=2),
        Op("GRU", steps, more=cell(3), linear_before_reset=FLAG, outputs=2),
        Op("LSTM", steps, more=cell(4), outputs=3),
    ),
}
