"""opgold compare"""

from collections import Counter
from dataclasses import replace
from textwrap import indent
from typing import Annotated

import typer

from opgold.api import Session
from opgold.cli.model_options import with_model_options
from opgold.cli.options import PATH_HELP, RUNTIME_HELP, ExpectationsPath, OneDevice, Results, Timeout, above_zero
from opgold.cli.output import Output
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.engine.results import Result
from opgold.engine.selection import Selection
from opgold.engine.timing import describe as describe_timing
from opgold.errors import BadInput
from opgold.sources.paths import find_tests
from opgold.sources.tests import Checking
from opgold.sources.user_models import UserOptions
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.placement import describe as describe_placement
from opgold.suite.target import Runtime, Target
from opgold.triage.upgrade import Comparison, TimingRules, compare, pair_runtimes, pair_tests


@with_model_options
def command(
    options: UserOptions,
    path: Annotated[str, typer.Argument(metavar="PATH", help=PATH_HELP)],
    other_path: Annotated[str | None, typer.Argument(metavar="[OTHER_PATH]", help="The candidate's model.")] = None,
    baseline: Annotated[str | None, typer.Option(help=f"What you use now. {RUNTIME_HELP}")] = None,
    candidate: Annotated[str | None, typer.Option(help="What you would move to, written the same way.")] = None,
    runtime: Annotated[
        str | None, typer.Option(help="For whichever side is not given (default: as installed).")
    ] = None,
    device: OneDevice = "host",
    time_only: Annotated[bool, typer.Option("--time-only", help="Leave the outputs unchecked.")] = False,
    slower_than: Annotated[float, typer.Option(min=1.0, callback=above_zero, help="The ratio that is slow.")] = 1.05,
    seconds: Annotated[float | None, typer.Option(min=0.01, help="Cap on timing each case.")] = None,
    threads: Annotated[int, typer.Option(min=0, help="Threads while timing; 0 lets the runtime choose.")] = 1,
    results: Results = None,
    timeout: Timeout = DEFAULT_TIMEOUT,
    expectations: ExpectationsPath = None,
) -> None:
    """Say what an upgrade breaks, fixes, slows down or speeds up."""
    sides = [baseline or runtime, candidate or runtime]
    selection = Selection([device], [text for text in sides if text])
    old, new = (Runtime.parse(text) if text else None for text in sides)
    checking = Checking.NONE if time_only else Checking.ALL
    tests = [
        [
            replace(test, checking=checking, further=() if time_only else test.further)
            for test in find_tests([text], options).tests
        ]
        for text in ([path, other_path] if other_path else [path])
    ]
    models = pair_tests(*tests) if other_path else [(test, test) for test in tests[0]]
    runs = [
        ((first, Target(before, device)), (second, Target(after, device)))
        for first, second in models
        for before, after in pair_runtimes(first, old, new)
    ]
    if not runs:
        raise BadInput("No case here runs on those runtimes. Suites name their runtimes; choose one of those.")
    changes: Counter[str] = Counter()
    unchecked: list[str] = []
    lacking = False
    with (
        Output(results) as output,
        Session(timeout=timeout, expectations=expectations, notify=output.notify) as session,
    ):
        selection.reach(session.engine)
        output.begin("Comparing", 2 * len(runs))
        for old_side, new_side in runs:
            test = new_side[0]
            output.doing(f"Comparing {test.id}")
            comparison = compare(session.engine, old_side, new_side, TimingRules(slower_than, seconds, threads))
            both = (comparison.baseline, comparison.candidate)
            for result in both:
                output.add(result)
            output.say(_lines(comparison))
            changes[comparison.change] += 1
            if comparison.change == "not compared" and not test.may_skip:
                unchecked.append(f"{test.id} was not compared.")
                lacking |= any(each.outcome == Outcome.UNAVAILABLE and each.stage == "load" for each in both)
            elif time_only and comparison.change == "not timed":
                unchecked.append(f"{test.id} was neither checked nor timed.")
        output.say(", ".join(f"{count} {change}" for change, count in changes.most_common()))
        output.fail(["Nothing was compared."] if set(changes) == {"not compared"} else unchecked)
    # That the baseline fails is no reason to hold back the upgrade, unless it could not be tried at all.
    judged = output.results[1::2] + [result for result in output.results[::2] if result.verdict == Verdict.ERROR]
    raise typer.Exit(output.exit_status(judged, lacking=lacking))


def _lines(comparison: Comparison) -> str:
    old, new = comparison.baseline, comparison.candidate
    name = new.case if old.case == new.case else f"{old.case} -> {new.case}"
    details = [*_side("baseline ", old), *_side("candidate", new), *dict.fromkeys(new.notes)]
    details += [describe_timing(entry) for entry in new.timing if entry["conclusion"] != "slow"]
    return "\n".join([f"{comparison.change:<13} {name}", *(indent(detail, "    ") for detail in details)])


def _side(role: str, result: Result) -> list[str]:
    text = f"{role} {result.target}: {result.outcome}"
    if result.message:
        text += f" at {result.stage}: {result.message}"
    elif {"load_s", "first_run_s"} <= result.measures.keys():
        measures = result.measures
        memory = f", peak {measures['peak_memory_mb']:.0f} MB" if "peak_memory_mb" in measures else ""
        text += f" (load {measures['load_s'] * 1000:.1f} ms, first run {measures['first_run_s'] * 1000:.1f} ms{memory})"
    placed = result.placement and result.placement.get("accelerator") and result.outcome != Outcome.MISPLACED
    return [text, *([f"{'':<10}{describe_placement(result.placement)}"] if placed and result.placement else [])]
