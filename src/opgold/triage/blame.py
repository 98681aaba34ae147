"""Finds the optimiser passes of ONNX Runtime without which a failing case is right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.runtimes.onnxruntime.settings import ACCELERATORS
from opgold.suite.failure import Failure
from opgold.suite.known import one_or_many
from opgold.suite.target import Target
from opgold.triage import passes
from opgold.triage.search import minimal_sets
from opgold.triage.suspect import NotReproduced, Suspect, conclusive, told

RUNTIME = "onnxruntime"
_HOLDS_RULES = "_RuleBasedTransformer"


@dataclass(frozen=True)
class Blame:
    cures: list[tuple[str, ...]]  # turning off any one of these sets makes the case right; the smallest is first
    summary: str
    settled: bool = True  # False if optimisation is at fault, but no name for the pass was found


def check_runtime(target: Target) -> None:
    if target.runtime.name != RUNTIME:
        raise BadInput(f"blame turns off the passes of {RUNTIME}, and this is {target.runtime.label}. Try `reduce`.")


def blame(suspect: Suspect) -> Blame:
    target, engine = suspect.target, suspect.engine
    check_runtime(target)
    # An accelerator's variant has no switch for all optimisation, so there only the names can tell.
    has_switch = target.runtime.variant not in ACCELERATORS
    if has_switch:
        plain = _run_without(suspect, (), Target(replace(target.runtime, chosen_variant="unoptimised"), target.device))
        if not plain.right:
            return _survival(suspect, plain, "all optimisation off")

    def cures(names: Sequence[str]) -> bool:
        return _run_without(suspect, names, target).right

    logged, in_library = passes.logged_passes(engine, target), passes.library_names(engine, target)
    names = list(dict.fromkeys([*logged, *(in_library or passes.KNOWN_RULES)]))
    # A rule says more than the transformer that holds all the rules.
    found = minimal_sets([name for name in names if not name.endswith(_HOLDS_RULES)], cures)
    found = found or minimal_sets(names, cures)
    # Turning everything off can bring out another failure, which would hide a cure.
    found = found or [(name,) for name in (*logged, *passes.KNOWN_RULES) if cures([name])]
    if steady := [each for each in found if all(cures(each) for _ in range(suspect.runs - 1))]:
        return Blame(steady, _summary(steady))
    if found:
        raise NotReproduced(f"Without {' and '.join(found[0])} it is right only sometimes, so no pass is blamed.")
    if not has_switch:
        return _survival(suspect, _run_without(suspect, names, target), "every pass off that can be named")
    return Blame([], "It is right with all optimisation off, but no pass that can be named cures it.", settled=False)


def _run_without(suspect: Suspect, names: Sequence[str], target: Target) -> Run:
    test = suspect.standalone
    options = dict(test.case.options)
    options["disabled_optimizers"] = [*one_or_many(options.get("disabled_optimizers", ())), *names]
    return conclusive(suspect.engine.run(replace(test, case=replace(test.case, options=options)), target))


def _survival(suspect: Suspect, run: Run, setting: str) -> Blame:
    if Failure.seen_in(run.seen).same_as(suspect.failure):
        return Blame([], f"The failure survives with {setting}, so no pass is blamed.")
    return Blame([], f"With {setting} it fails in another way, so no pass is blamed: {told(run)}")


def _summary(cures: list[tuple[str, ...]]) -> str:
    first, *others = (" and ".join(cure) + (" together" if len(cure) > 1 else "") for cure in cures)
    return f"Turning off {first} cures it." + "".join(f" So does turning off {other}." for other in others)
