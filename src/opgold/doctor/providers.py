"""Checks of one provider on one compute unit: a model and its placement, the width of its sums, and its times."""

from collections.abc import Mapping
from contextlib import suppress
from statistics import median
from typing import Any

import numpy as np

from opgold.devices.base import Slot, TimingFailed
from opgold.devices.checkup import NotApplicable, NotChecked
from opgold.doctor import models
from opgold.doctor.running import TELL_US, Inexpressible, run_case
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking
from opgold.suite.case import Case
from opgold.suite.placement import describe, share_taken
from opgold.suite.target import Target

_UNPROVED = "no model has run on it"
_WARM_SAMPLES, _REPEATS = 3, 5


class Provider:
    def __init__(self, engine: Engine, target: Target, unit: str, options: Mapping[str, Any]) -> None:
        self._engine, self._target, self._options = engine, target, options
        self.name = f"{target.runtime.label} {unit}".strip()
        self._proof: Run | None = None  # of a model that ran on it, and was right

    def model(self) -> str:
        try:
            run = self._run(models.convolution())
        except Inexpressible:
            run = self._run(models.negation(1, 4))
        if _fell_back(run):
            with suppress(Inexpressible):
                run = run if _fell_back(quantised := self._run(models.quantised_convolution())) else quantised
        _need_accelerator(run)
        self._proof = run
        where = describe(run.placement) if run.placement else "it tells no placement"
        return f"the {run.test.case.name} is right; {where}"

    def sums(self) -> str:
        if not self._proof:
            raise NotChecked(_UNPROVED)
        case, exact = models.long_sums()
        run = self._run(case, Checking.NONE)
        _need_accelerator(run)
        sums = np.asarray(run.outputs.get("y", ()), np.float64)
        error = abs(sums - exact) if sums.shape == exact.shape else np.array(np.inf)
        if np.all(error <= np.spacing(abs(exact).astype(np.float16))):
            return "wider than float16"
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
        return f"in float16, as the tolerance allows for: {found}"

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

    def _run(self, case: Case, checking: Checking = Checking.ALL) -> Run:
        return run_case(self._engine, case, self._target, checking, **self._options)


def _fell_back(run: Run) -> bool:
    return bool(run.placement and run.placement.get("accelerator") and share_taken(run.placement) == "none")


def _need_accelerator(run: Run) -> None:
    """An accelerator is free to decline a model, but the run then shows nothing about it."""
    if run.placement and _fell_back(run):
        raise NotChecked(f"{run.placement['accelerator']} took none of the model. {describe(run.placement)}")


def _ms(seconds: float) -> str:
    return f"{seconds * 1000:.3f} ms"
