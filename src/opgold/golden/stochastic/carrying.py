"""Carries samples, ranges and overflows through an operation, before any noise of its own."""

import itertools
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from opgold.golden.stochastic.close_calls import between
from opgold.golden.stochastic.sampled import SAMPLES, Mark, Range, Sampled

Operation = Callable[[list[Any]], list[Any]]

_MOST_CORNERS = 3  # uncertain inputs. An operator with more, such as Concat, rises with all of them.
_MISFITS = (ValueError, IndexError, RuntimeError, TypeError, AssertionError)


def carried(
    operation: Operation, inputs: list[Sampled], exact: list[Any], *, shaped_by_data: bool = False
) -> list[Sampled]:
    """`exact` is what the operation gives for the exact inputs."""
    marks = reduce(or_, (each.marks for each in inputs), Mark.NONE)

    def rerun(values: list[Any]) -> list[Any]:
        """Noise may have reached an index or a shape. Then only the first input keeps its noise, or none does."""
        nonlocal marks
        for attempt in (values, [values[0], *(each.exact for each in inputs[1:])]):
            with suppress(*_MISFITS):
                if _shapes(results := operation(attempt)) == _shapes(exact):
                    return results
            marks |= Mark.RESHAPED if shaped_by_data else Mark.NONE
        return exact

    noisy = any(each.samples for each in inputs)
    runs = [rerun([each.sample(index) for each in inputs]) for index in range(SAMPLES if noisy else 0)]
    first = min((each.overflow for each in inputs if each.overflow), key=lambda each: each.order, default=None)
    spoilt = rerun([each.overflow.value if each.overflow else each.exact for each in inputs]) if first else exact
    return [
        Sampled(value, tuple(run[at] for run in runs), (), marks, first and first._replace(value=spoilt[at]))
        for at, value in enumerate(exact)
    ]


def with_ranges(results: list[Sampled], operation: Operation, inputs: list[Sampled]) -> list[Sampled]:
    """Interval arithmetic, for an operation that moves elements or treats each alone."""
    if not any(each.ranges for each in inputs) or not all(is_numeric(each.exact) for each in (*inputs, *results)):
        return results
    around = [each.around() for each in inputs]
    found: list[list[Range]] = [[] for _ in results]
    for option in range(max(map(len, around))):
        ends = [ranges[option if option < len(ranges) else 0] for ranges in around]
        choices = [(low,) if low is high or np.array_equal(low, high) else (low, high) for low, high in ends]
        few = sum(len(each) - 1 for each in choices) <= _MOST_CORNERS
        try:
            runs = [operation(list(each)) for each in (itertools.product(*choices) if few else zip(*ends, strict=True))]
        except _MISFITS:
            return results
        if any(_shapes(run) != _shapes([each.exact for each in results]) for run in runs):
            return results
        for at, result in enumerate(results):
            found[at].append(between(result.exact, [run[at] for run in runs] + ([] if option else [result.exact])))
    return [replace(result, ranges=tuple(ranges)) for result, ranges in zip(results, found, strict=True)]


def is_numeric(value: Any) -> bool:
    return isinstance(value, np.ndarray | np.generic) and value.dtype.kind not in "OUSc"


def _shapes(value: Any) -> Any:
    return [*map(_shapes, value)] if isinstance(value, list) else getattr(value, "shape", None)
