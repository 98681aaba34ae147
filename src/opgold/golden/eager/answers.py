"""Turns eager PyTorch's runs into a golden, and into the answers that the tolerance rule asks of an oracle."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opgold.golden.allowance import Spread
from opgold.golden.compare import finite
from opgold.golden.reference import Golden
from opgold.golden.unknown import Unknown
from opgold.worker import wire

Evaluate = Callable[..., dict[str, Any]]  # `backend.evaluate`, with one model and its inputs


def answer(evaluate: Evaluate, question: str, noisy: bool = False, **arithmetic: Any) -> Any:
    """As `questions.answer` gives it."""
    if question == "exact":
        return evaluate()["outputs"]
    if question != "spread":
        return {}
    from opgold.golden.stochastic.sampled import SAMPLES  # slow to import

    halves = {"in_half": arithmetic["precision"] == "float16", "sums_in_half": arithmetic["sums_in_float16"]}
    outputs = (evaluate(samples=SAMPLES, **halves) if noisy else evaluate())["outputs"]
    real = {name: each for name, each in outputs.items() if "value" in each and each["value"].dtype.kind != "c"}
    return {name: [vars(_spread(**each))] for name, each in real.items()}


def golden(evaluated: dict[str, Any]) -> Golden:
    outputs = evaluated["outputs"].items()
    known = {name: _typed(each["value"]) for name, each in outputs if "value" in each}
    unknown = {name: Unknown(**each["unknown"]) for name, each in outputs if "unknown" in each}
    return Golden(known, evaluated["by"], unknown=unknown)


def _typed(array: Any) -> Any:
    """bfloat16 arrives as bits, unless it has crossed the wire."""
    return array.view(wire.dtype_name(array))


def _spread(value: Any, exact: Any, plain: Any, samples: list[Any]) -> Spread:
    """What PyTorch itself gives in the model's own types is within rounding too."""
    from opgold.golden.stochastic.sampled import spread

    centre, others = finite(exact), [finite(each) for each in (plain, *samples)]
    if exact.dtype.kind in "iub":
        ranges = np.array([[each, each] for each in (centre, *others)])
        return Spread(value, ranges, True, ["CLOSE_CALL"] if (ranges != centre).any() else [])
    bound = np.maximum(spread(centre, tuple(others[1:])), np.abs(others[0] - centre))
    return Spread(value, np.array([[centre - bound, centre + bound]]), False, [])
