"""Where no right answer is known, two runs can only agree or differ. Neither is then to blame."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from opgold.engine import goldens
from opgold.engine.harness import Harness
from opgold.engine.run import Run
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.suite.case import Tolerance
from opgold.suite.outcomes import Observation, Outcome
from opgold.worker.job import Artifact, Tensors

BLAMES_NEITHER = "No right answer is known, so neither is blamed."


@dataclass(frozen=True, eq=False)
class Unjudged:
    """The outputs of a run that have no golden."""

    outputs: Tensors
    model: Artifact
    tolerance: Tolerance
    arithmetic: Arithmetic

    @classmethod
    def of(cls, run: Run, harness: Harness) -> dict[str, "Unjudged"]:
        """By step or data set."""
        return {
            part.test.data_set: cls(outputs, part.data.model, part.test.case.tolerance, part.arithmetic)
            for part in run.parts
            if run.unchecked and part.unchecked and part.data and (outputs := goldens.without_answer(part, harness))
        }

    def difference(self, other: "Unjudged") -> str | None:
        """How the other's outputs depart from these, by more than rounding."""
        golden = Golden(self.outputs, "another release")
        reference = Reference(self.model, {}, golden, self.tolerance, (), lambda *_, **__: {})  # the oracle has no say
        found = reference.examine(other.outputs, other.arithmetic)
        return "; ".join([*map(_neutral, found.mismatches), *found.unchecked]) or None


def first_difference(ours: Mapping[str, Unjudged], theirs: Mapping[str, Unjudged]) -> str | None:
    for name in (name for name in ours if name in theirs):
        if found := ours[name].difference(theirs[name]):
            return f"{name}: {found}" if name else found
    return None


def without_blame(before: Run, after: Run, harness: Harness) -> Run:
    """The candidate is wrong only in what has a right answer. Elsewhere it merely differs from the baseline."""
    unjudged = Unjudged.of(before, harness).get(after.test.data_set)
    if not unjudged or not after.seen.mismatches:
        return after
    if wrong := tuple(each for each in after.seen.mismatches if each.output not in unjudged.outputs):
        return replace(after, seen=replace(after.seen, message="; ".join(map(str, wrong)), mismatches=wrong))
    message = f"The two sides differ: {'; '.join(map(_neutral, after.seen.mismatches))}. {BLAMES_NEITHER}"
    return replace(after, seen=Observation(Outcome.UNAVAILABLE, "compare", message, mismatches=after.seen.mismatches))


def _neutral(mismatch: object) -> str:
    return str(mismatch).replace(", want ", " against ")
