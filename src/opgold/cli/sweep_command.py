"""opgold sweep"""

import sys
from collections import Counter
from pathlib import Path

import click
from click.core import ParameterSource

from opgold import summary
from opgold.api import Session
from opgold.cli.model_options import with_model_options
from opgold.cli.options import (
    PATH_HELP,
    devices_option,
    expectations_option,
    paths_argument,
    results_option,
    timeout_option,
)
from opgold.cli.output import Output
from opgold.cli.pace_options import NAMES as PACE_OPTIONS
from opgold.cli.pace_options import with_pace_options
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.selection import Selection
from opgold.errors import BadInput
from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions
from opgold.suite.outcomes import Verdict
from opgold.suite.target import Runtime, Target, check_taken
from opgold.triage import strips
from opgold.triage.pace import TimingRules
from opgold.triage.sweep import Point, Sweep, at_release, choose_releases


@click.command(epilog=PATH_HELP)
@paths_argument
@click.option("--runtime", "runtimes", multiple=True, required=True, help="NAME[:VARIANT] to sweep. May be repeated.")
@click.option("--releases", help="Such as 1.15.0..1.32.0, 1.20.. or 1.17.3,1.22.1.")
@devices_option
@results_option
@click.option("--jobs", type=click.IntRange(1), help="Releases at a time (default: one a core).")
@click.option("--time", "timed", is_flag=True, help="Also find the releases that got slower or heavier.")
@with_pace_options
@timeout_option
@expectations_option
@with_model_options
def command(
    options: UserOptions,
    paths: tuple[str, ...],
    runtimes: tuple[str, ...],
    releases: str | None,
    devices: tuple[str, ...],
    results: Path | None,
    jobs: int | None,
    timed: bool,
    rules: TimingRules,
    timeout: float,
    expectations: Path | None,
) -> None:
    """Run every case on every release in a range, and show in which of them it fails.

    Nothing is bisected, because many bugs come and go between two good releases. If a suite's known range disagrees
    with what was seen, the lines to remove and to add are printed.

    --releases takes A..B, A.., ..B, one release, or several of those with commas. An upper end such as 1.17 takes in
    its whole series. A range holds each release that has a wheel for an installed Python, and by default starts at the
    oldest for your own. A release that cannot be installed gets one line, the sweep goes on, and the exit status is 2.

    A release that is older than the model's opset is skipped. Where no right answer is known, the releases are grouped
    by their outputs, and none is blamed or passed.

    With --time, releases run one at a time, oldest first. Each is compared with the best one before it, so small losses
    cannot add up unseen. A suite's own budgets are left out.
    """
    source = click.get_current_context().get_parameter_source
    if not timed and (given := [name for name in PACE_OPTIONS if source(name) != ParameterSource.DEFAULT]):
        raise BadInput(f"--{given[0].replace('_', '-')} applies only with --time. Add that.")
    if timed and (jobs or 1) > 1:
        raise BadInput("--time takes one release at a time, so that none disturbs another. Leave out --jobs.")
    selection = Selection(devices)
    found, file = find_tests(paths, options), ExpectationsFile(expectations)
    check_taken(options.runtime_options, map(Runtime.parse, runtimes))
    with (
        Output(results, doing="Listing releases") as output,
        Session(timeout=timeout, expectations=file, notify=output.notify) as session,
    ):
        selection.reach(session.engine)
        session.engine.disconnect()  # each release connects for itself
        sweep = Sweep(found.tests, session.engine)
        targets = []
        for runtime in map(Runtime.parse, runtimes):
            if runtime.python or (runtime.version and releases):
                raise BadInput(
                    f"--runtime {runtime} is one build already. For a sweep, write --runtime {runtime.label}."
                )
            if not sweep.pairs(Target(runtime)):
                raise BadInput(
                    f"No case here runs on {runtime.label}. Suites name their runtimes; choose one of those."
                )
            chosen = choose_releases(runtime, runtime.version or releases, sweep.lack)
            targets += [Target(at_release(runtime, each), device) for device in selection.devices for each in chosen]
        output.begin(f"Sweeping {len(targets)} releases", sum(len(sweep.pairs(target)) for target in targets))
        points = sweep.time(targets, rules, output.add) if timed else sweep.run(targets, jobs, output.add)
        groups = strips.by_case(points)
        for group in groups:
            output.say("\n".join(_lines(group, sweep)))
        if "," in (releases or ""):
            swept = ", ".join(map(str, sorted({point.release for point in points})))
            output.say(f"These ranges speak only of {swept}, not of the releases between them.")
        output.fail(sweep.lacking)
        output.say(f"{len(targets)} releases: {summary.tally(output.results)}")
        idle = Selection(devices, [text.partition("==")[0] for text in runtimes]).idle(output.results)
        unchecked = [each[0].test for each in groups if not any(point.result.ran for point in each)]
        output.fail(idle or [f"{test.id} was checked on no release." for test in unchecked if not test.may_skip])
        if timed and not any("ratio" in entry for point in points for entry in point.result.timing):
            output.fail(["Nothing was timed. That takes two releases on which a case is right, and no emulator."])
        output.fail(file.strays(found.files))
        for line in file.without_file(output.results):
            output.say(line)
    sys.exit(output.exit_status(output.results, lacking=bool(sweep.lacking)))


def _lines(points: list[Point], sweep: Sweep) -> list[str]:
    first = points[0].result
    where = first.runtime + ("" if first.device == "host" else f" on {first.device}")
    lines = [f"{first.case}  [{where}]", f"    {strips.strip(points)}"]
    unjudged = [each.result for each in points if each.result.verdict in (Verdict.SKIPPED, Verdict.ERROR)]
    reasons = Counter(each.message for each in unjudged if not each.predates and each.message not in sweep.lacking)
    lines += [f"    on {count} release{'s' * (count > 1)}: {message}" for message, count in reasons.most_common(3)]
    lines += [f"    {line}" for line in [*strips.differences(points), *strips.paces(points)]]
    if edits := strips.corrections(points):
        lines += ["    The suite's known failures disagree. Correct them:", *(f"    {edit}" for edit in edits)]
    elif failed := next((each.result for each in points if _fails(each)), None):
        lines.append(f"    {failed.version}: {failed.stage}: {failed.message or 'it no longer fails'}")
    return lines


def _fails(point: Point) -> bool:
    """A release that is only slower than another has its line already."""
    return point.result.ran and not point.result.verdict.green and not (point.paced and point.result.outcome == "slow")
