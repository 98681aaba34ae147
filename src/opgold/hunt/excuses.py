"""Why a model that did not come out right may still show no bug."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from onnx import numpy_helper

from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.formats.onnx.graphs import all_nodes
from opgold.golden.unknown import Unknown
from opgold.hunt.causes import specimen_of
from opgold.hunt.ledger import Fate
from opgold.sources.tests import Test
from opgold.suite.failure import gist, wording
from opgold.suite.mismatch import Cause, Kind
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Target
from opgold.triage.blame import optimiser_of
from opgold.triage.suspect import golden_of, is_innocent

Excuse = tuple[Fate, str]

_MISSING_KERNEL = re.compile(
    r"(?i)could not find an implementation|not[ _]implemented|unimplemented|unsupported|not (yet |currently )?supported"
    r"|does(n't| not) support|only supports?|is supported only|not yet impl|no implementation"
    r"|\bonly [^.]{1,40} (is|are) supported"
)


class Excuses:
    def __init__(self, engine: Engine, target: Target, baseline: Target | None, suites: Sequence[Test]) -> None:
        self._engine, self._target, self._baseline = engine, target, baseline
        setting, runtime = engine.connect(target).setting, target.runtime
        self._reported = [each for test in suites for each in test.case.known if each.applies(setting)]
        all_off = runtime.spec.optimiser.all_off(runtime.variant) if runtime.spec.optimiser else None
        optimises = all_off not in (None, runtime.variant)
        self.plain = Target(replace(runtime, chosen_variant=all_off), target.device) if optimises else None

    def of(self, run: Run) -> Excuse | None:
        """None if this run is a finding."""
        tries: list[Callable[[Run], Excuse | None]] = [
            *(says_nothing, self._precision, self._missing_kernel, self._doubt),
            *(self._requantised, self._partner, self._old),
        ]
        return next(filter(None, (each(run) for each in tries)), None)

    def is_right_without(self, passes: Sequence[str], test: Test) -> bool:
        options = optimiser_of(self._target).without(passes, test.case.options)
        # With its golden, which another case would have to ask the oracle for again.
        golden = goldens.find(test, self._engine.harness)
        known = test.with_data(replace(self._engine.harness.cache.data(test), golden=golden))
        return self._engine.run(replace(known, case=replace(test.case, options=options)), self._target).right

    def _copes_on_baseline(self, run: Run) -> bool:
        return bool(self._baseline and self._engine.run(run.test, self._baseline).right)

    def _precision(self, run: Run) -> Excuse | None:
        mismatches = run.seen.mismatches
        excused = mismatches and all(each.cause.is_precision for each in mismatches)
        return (Fate.PRECISION, "") if excused and not self._copes_on_baseline(run) else None

    def _missing_kernel(self, run: Run) -> Excuse | None:
        """One that only the optimised or the converted graph needs is the mistake of whatever made that graph."""
        if run.seen.outcome != Outcome.REFUSED:
            return None
        seen = (self._engine.run(run.test, self.plain) if self.plain else run).seen
        if seen.outcome != Outcome.REFUSED or not _MISSING_KERNEL.search(seen.message):
            return None
        if any(each.matches(seen) for each in self._reported):
            return None
        if self._copes_on_baseline(run) or ((original := self._unconverted(run)) and original.right):
            return None
        return Fate.MISSING, gist(wording(seen.message))

    def _doubt(self, run: Run) -> Excuse | None:
        """Only a valid model with one right answer can show a bug."""
        specimen = specimen_of(run)
        # `reduce` states the true sizes, and onnx infers some wrongly.
        for dim in (dim for output in specimen.model.graph.output for dim in output.type.tensor_type.shape.dim):
            dim.Clear()
        if not specimen.is_well_formed:
            return Fate.INVALID, "onnx's checker refuses it"
        answers = goldens.exact(run.test, self._engine.harness).values()
        for why in (each for each in answers if isinstance(each, Unknown)):
            return Fate.INVALID if why.misfit else Fate.UNCHECKED, wording(why.cause)
        return None if golden_of(run, self._engine) else (Fate.UNCHECKED, "Its golden is all NaN")

    def _requantised(self, run: Run) -> Excuse | None:
        """Such a pass is still to blame for more than the model's coarsest step."""
        optimiser = self._target.runtime.spec.optimiser
        if not (optimiser and optimiser.requantising and run.seen.kinds == {Kind.VALUES}):
            return None
        if (run.max_error or 0) > _coarsest_step(run) or self._copes_on_baseline(run):
            return None
        cure = next((each for each in optimiser.requantising if self.is_right_without([each], run.test)), None)
        return (Fate.REQUANTISED, cure) if cure else None

    def _partner(self, run: Run) -> Excuse | None:
        if is_innocent(run, self._baseline):
            return Fate.PARTNER, ""
        if run.conversion.flaw or any(each.cause == Cause.CONVERTER for each in run.seen.mismatches):
            return None  # the converter's fault is proven, whatever else the runtime gets wrong
        original = self._unconverted(run)
        return (Fate.PARTNER, "") if original and original.seen.outcome == run.seen.outcome else None

    def _unconverted(self, run: Run) -> Run | None:
        """The model itself, on the runtime that ran what a converter made of it."""
        runtime = self._target.runtime
        if runtime.spec.runs_on and run.seen.stage != "convert" and "onnx" in runtime.runner.spec.formats:
            return self._engine.run(run.test, Target(runtime.runner, self._target.device))
        return None

    def _old(self, run: Run) -> Excuse | None:
        if not self._baseline or (before := self._engine.run(run.test, self._baseline)).right:
            return None
        if before.seen.outcome.blames_runtime:
            return Fate.OLD, ""
        fate = Fate.UNCHECKED if before.unchecked else Fate.ERROR
        return fate, f"On the baseline: {wording(before.seen.message)}"


def says_nothing(run: Run) -> Excuse | None:
    """The excuses that take no further run."""
    seen = run.seen
    if run.ok:
        return Fate.RIGHT, ""
    if seen.outcome == Outcome.ERROR:  # bad input is a golden that is all NaN
        return Fate.UNCHECKED if run.bad_input else Fate.ERROR, wording(seen.message).partition(". Choose")[0]
    if seen.outcome == Outcome.UNAVAILABLE or run.predates:
        fate = Fate.UNCONVERTED if run.unconvertible else Fate.UNCHECKED if run.unchecked else Fate.UNAVAILABLE
        return fate, wording(seen.message)
    return (Fate.DECLINED, "") if seen.outcome == Outcome.MISPLACED else None


def _coarsest_step(run: Run) -> float:
    """In the units of the wrong outputs, and zero if nothing is quantised."""
    specimen = specimen_of(run)
    graph = specimen.model.graph
    names = {node.input[1] for node in all_nodes(graph) if node.op_type in ("QuantizeLinear", "DequantizeLinear")}
    scales = [numpy_helper.to_array(each).ravel() for each in graph.initializer if each.name in names]
    if not scales:
        return 0.0
    steps = np.abs(np.concatenate(scales))
    in_steps = all(np.asarray(run.outputs[each.output]).dtype.kind in "iu" for each in run.seen.mismatches)
    return float(steps.max() / (steps.min() if in_steps else 1))
