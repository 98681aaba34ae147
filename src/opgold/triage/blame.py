"""Finds the optimiser passes without which a failing case is right."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

from opgold.engine.core import Engine
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.engine.run import Run
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.formats.onnx.text import Onnx
from opgold.sources.tests import Checking, case_test
from opgold.spec import Optimiser, Passes, all_specs
from opgold.suite.case import Case
from opgold.suite.failure import Failure
from opgold.suite.target import Target
from opgold.triage.search import minimal_sets
from opgold.triage.suspect import NotReproduced, Suspect, conclusive, told


@dataclass(frozen=True)
class Blame:
    cures: list[tuple[str, ...]]  # turning off any one of these sets makes the case right; the smallest is first
    summary: str
    settled: bool = True  # False if optimisation is at fault, but no name for the pass was found


def optimiser_of(target: Target) -> Optimiser:
    if optimiser := target.runtime.spec.optimiser:
        return optimiser
    able = " or ".join(spec.name for spec in all_specs() if spec.optimiser)
    raise BadInput(f"blame turns off the passes of {able}, and this is {target.runtime.label}. Try `reduce`.")


def blame(suspect: Suspect, passes: Passes | None = None) -> Blame:
    """`passes` saves asking the runtime for them again."""
    target = suspect.target
    # Where a variant has no switch for all optimisation, only the names can tell.
    all_off = optimiser_of(target).all_off(target.runtime.variant)
    if all_off is not None:
        plain = _run_without(suspect, (), Target(replace(target.runtime, chosen_variant=all_off), target.device))
        if not plain.right:
            return _survival(suspect, plain, "all optimisation off")

    def cures(names: Sequence[str]) -> bool:
        return _run_without(suspect, names, target).right

    names, groups, likely = passes or passes_of(suspect.engine, target)
    found = minimal_sets([name for name in names if name not in groups], cures)
    found = found or minimal_sets(names, cures)
    # Turning everything off can bring out another failure, which would hide a cure.
    found = found or [(name,) for name in likely if cures([name])]
    if steady := [each for each in found if all(cures(each) for _ in range(suspect.runs - 1))]:
        return Blame(steady, _summary(steady))
    if found:
        raise NotReproduced(f"Without {' and '.join(found[0])} it is right only sometimes, so no pass is blamed.")
    if all_off is None:
        return _survival(suspect, _run_without(suspect, names, target), "every pass off that can be named")
    return Blame([], "It is right with all optimisation off, but no pass that can be named cures it.", settled=False)


def passes_of(engine: Engine, target: Target) -> Passes:
    """The log is that of a harmless model, as a crash would cut it short."""
    optimiser, listed = optimiser_of(target), []
    probe = Case("probe", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, options=optimiser.probe_options())
    log = engine.run(case_test(probe, checking=Checking.NONE), target).log
    with suppress(Unavailable):  # only a Python worker can be asked
        report = engine.connect(target).executor.call("list_passes", {}, DEFAULT_TIMEOUT)
        if report.status != "ok":
            raise OpgoldError(f"{target.runtime} could not list its passes: {report.message}")
        listed = report.details["answer"]
    return optimiser.passes(log, listed)


def _run_without(suspect: Suspect, names: Sequence[str], target: Target) -> Run:
    test = suspect.standalone
    options = optimiser_of(target).without(names, test.case.options)
    return conclusive(suspect.engine.run(replace(test, case=replace(test.case, options=options)), target))


def _survival(suspect: Suspect, run: Run, setting: str) -> Blame:
    if Failure.seen_in(run.seen).same_as(suspect.failure):
        return Blame([], f"The failure survives with {setting}, so no pass is blamed.")
    return Blame([], f"With {setting} it fails in another way, so no pass is blamed: {told(run)}")


def _summary(cures: list[tuple[str, ...]]) -> str:
    first, *others = (" and ".join(cure) + (" together" if len(cure) > 1 else "") for cure in cures)
    return f"Turning off {first} cures it." + "".join(f" So does turning off {other}." for other in others)
