"""Checks of one provider on one compute unit: a model and its placement, the width of its sums, and its times."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from statistics import median
from typing import Any

import numpy as np

from opgold.devices.base import Slot, TimingFailed
from opgold.devices.checkup import NotApplicable, NotChecked
from opgold.doctor import models
from opgold.doctor.running import TELL_US, Inexpressible, run_case
from opgold.engine.connections import Connection
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking
from opgold.suite.case import Case
from opgold.suite.placement import describe, share_taken

_UNPROVED = "no model has run on it"
_WARM_SAMPLES, _REPEATS = 3, 5


class Provider:
    def __init__(self, engine: Engine, connection: Connection, unit: str, options: Mapping[str, Any]) -> None:
        self._engine, self._target, self._unit, self._options = engine, connection.target, unit, options
        self._takes_floats = connection.setting.facts.get("npu_float16", True)  # a float Conv may fail the session
        self.name = f"{self._target.runtime.label} {unit}".strip()
        self._proof: Run | None = None  # of a model that ran on it, and was right

    def model(self) -> str:
        floats = [models.convolution()] if self._takes_floats else []
        try:
            run = self._first_taken([*floats, models.quantised_convolution()])
        except Inexpressible:
            run = self._first_taken([models.negation((1, 4))])
        self._proof = run
        where = describe(run.placement) if run.placement else "it tells no placement"
        return f"the {run.test.case.name} is right; {where}"

    def sums(self) -> str:
        if not self._proof:
            raise NotChecked(_UNPROVED)
        if not self._takes_floats:
            raise NotApplicable("it takes no floats")
        # An accelerator that takes no float16 model may still compute a float32 one in float16.
        (half, exact), (single, _) = models.long_sums(np.float16), models.long_sums(np.float32)
        run = self._first_taken([half, single], Checking.NONE)
        model = ", in a float32 model" if run.test.case.inputs is single.inputs else ""
        sums = np.asarray(run.outputs.get("y", ()), np.float64)
        error = abs(sums - exact) if sums.shape == exact.shape else np.array(np.inf)
        if np.all(error <= np.spacing(abs(exact).astype(np.float16))):
            return f"wider than float16{model}"
        found = f"sums of {models.TERMS} terms are off by up to {error.max():.2g}"
        # Each addition rounds by at most 2**-11 of the scale, and such errors add up as the root of their number.
        if not error.max() <= models.TERMS**0.5 * 2**-11 * abs(exact).max():
            raise OpgoldError(
                f"Its float16 {found}, which no rounding explains. Try another release of {self._target.runtime.name}, "
                "or report it to its makers with the file below."
            )
        if not self._target.runtime.spec.sums_in_float16(self._target.runtime.variant, run.setting.facts):
            raise OpgoldError(
                f"It sums in float16 ({found}), and opgold's tolerance takes it to be wider, so right answers would "
                "be called wrong. Report it to opgold with the file below, and give such cases a Tolerance meanwhile."
            )
        return f"in float16{model}, as the tolerance allows for: {found}"

    def times(self) -> str:
        """Recorded without a limit."""
        run = self._proof
        if not (run and run.connection and run.report and run.job):
            raise NotChecked(_UNPROVED)
        if run.connection.emulated:
            raise NotApplicable("what is emulated is never timed")
        executor, measures = run.connection.executor, run.report.measures
        if not {"load_s", "first_run_s"} <= measures.keys():
            raise NotChecked("it does not measure its load and its first run")
        try:
            warm = median(executor.time([Slot(run.job, _REPEATS)] * _WARM_SAMPLES))
        except TimingFailed as failure:
            raise OpgoldError(f"The model ran once, but not again and again: {failure}. {TELL_US}") from None
        executor.unload()
        if not warm > 0:
            raise OpgoldError(f"Its clock gives {warm} s for a warm run, so no budget would mean anything. {TELL_US}")
        cold = f"{_ms(measures['load_s'])} to load and {_ms(measures['first_run_s'])} to run"
        return f"cold, {cold}; warm, {_ms(warm)}"

    def _first_taken(self, cases: Sequence[Case], checking: Checking = Checking.ALL) -> Run:
        """An accelerator is free to decline a model, but the run then shows nothing about it."""
        declined: list[str] = []
        for case in cases:
            with suppress(Inexpressible):
                run = run_case(self._engine, case, self._target, checking, **self._options)
                if self._unit and not run.placement:
                    why = run.report and run.report.details.get("no_compute_plan")
                    raise NotChecked(f"it does not tell which unit ran the model. {why or ''}".strip())
                if not (reason := _fallback(run.placement or {})):
                    return run
                declined.append(reason)
        raise NotChecked(declined[0]) if declined else Inexpressible("opgold cannot make the model in its format")


def _fallback(placed: Mapping[str, Any]) -> str | None:
    """To take only the Relu or the casts around a convolution is to leave the work to the CPU."""
    if not (accelerator := placed.get("accelerator")):
        return None
    if share_taken(placed) == "none":
        return f"{accelerator} took none of the model. {describe(placed)}"
    left = (
        each
        for name, share in placed["providers"].items()
        if name != accelerator
        for each in share.get("operators", ())
    )
    if any("conv" in operator.lower() for operator in left):
        return f"{accelerator} did not take the convolution. {describe(placed)}"
    return None


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.3f} ms"
