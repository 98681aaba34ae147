"""Whether a tracked failure may be a user's too, and how like it is."""

from typing import NamedTuple

from opgold.engine.results import Result
from opgold.formats import Operation
from opgold.suite.outcomes import STAGES, Outcome
from opgold.tracked.index import Outline, Tracked

# A suite's author picks float32, or a sign for 8 bits, when the type plays no part in the bug.
_STANDS_FOR = {
    "float32": {"float32", "float16", "bfloat16", "float64"},
    "int8": {"int8", "uint8"},
    "uint8": {"int8", "uint8"},
}
# Whole families of networks have these, to spell a normalisation or a GELU, so to share them says little.
_EVERYWHERE = {"Add", "Sub", "Mul", "Div", "Pow", "Sqrt", "Erf", "ReduceMean", "MatMul", "Transpose", "Reshape"}
_OF_SPEED = (Outcome.SLOW, Outcome.MISPLACED)


class Likeness(NamedTuple):
    """Hints are ordered by these, the first counting most."""

    same_words: bool
    same_symptom: bool
    same_operators: bool
    traits: float = 0.0  # the share of the report's attributes and edges that the model has too
    uncommon: int = 0  # of its operators
    size: int = 0


def ruled_out(failure: Tracked, result: Result) -> bool:
    """A model that has been converted, or has loaded, will again whatever its inputs. Another device may differ."""
    if failure.only or failure.stage not in ("convert", "load") or result.stage not in STAGES:
        return False
    return failure.outcome not in _OF_SPEED and STAGES.index(failure.stage) < STAGES.index(result.stage)


def may_explain(failure: Tracked, result: Result) -> bool:
    """A wrong shape may end in a refusal and a stray write in anything, but a refusal never ends in wrong values."""
    if failure.outcome in _OF_SPEED or result.outcome in _OF_SPEED:
        return failure.outcome in _OF_SPEED and result.outcome in _OF_SPEED
    return (failure.outcome, result.outcome) != (Outcome.REFUSED, Outcome.WRONG)


def likeness(failure: Tracked, model: Outline, result: Result) -> Likeness | None:
    """None if the model lacks one of the report's operations, and did not fail in its words either."""
    same_outcome = failure.outcome == result.outcome and failure.stage in (None, result.stage)
    same_words = same_outcome and any(text in result.message for text in failure.messages)
    same_symptom = same_outcome and (not failure.mismatches or not result.seen.kinds.isdisjoint(failure.mismatches))
    if not failure.outline:
        return Likeness(same_words, same_symptom, same_operators=False)
    name = next((name for name in failure.outline if name in model), "")
    pairs = [(each, [own for own in model[name] if _is_like(own, each)]) for each in failure.outline.get(name, ())]
    if not pairs or not all(like for _, like in pairs):
        # A runtime's words carry over to other models. Those of a mismatch are opgold's own.
        told = same_words and failure.outcome == Outcome.REFUSED
        return Likeness(same_words, same_symptom, same_operators=False) if told else None
    asked = sum(len(wanted.traits) for wanted, _ in pairs)
    shared = sum(max(len(wanted.traits & each.traits) for each in like) for wanted, like in pairs)
    uncommon = len({wanted.operator for wanted, _ in pairs} - _EVERYWHERE)
    return Likeness(same_words, same_symptom, True, shared / asked if asked else 1.0, uncommon, len(pairs))


def _is_like(operation: Operation, wanted: Operation) -> bool:
    if operation.operator != wanted.operator or not operation.modes >= wanted.modes:
        return False
    return not operation.types or all(operation.types & _STANDS_FOR.get(name, {name}) for name in wanted.types)
