"""opgold compare"""

import sys
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from textwrap import indent

import click

from opgold.accuracy.pointer import pointer
from opgold.api import Session
from opgold.cli.model_options import with_model_options
from opgold.cli.options import (
    PATH_HELP,
    RUNTIME_HELP,
    device_option,
    expectations_option,
    results_option,
    timeout_option,
)
from opgold.cli.output import Output
from opgold.cli.pace_options import with_pace_options
from opgold.devices import find_device
from opgold.engine.expectations import ExpectationsFile
from opgold.engine.results import Result
from opgold.engine.selection import Selection
from opgold.engine.timing import describe as describe_timing
from opgold.errors import BadInput, OpgoldError
from opgold.sources.paths import find_tests
from opgold.sources.tests import Checking, Test
from opgold.sources.user_models import UserOptions, model_of
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.placement import describe as describe_placement
from opgold.suite.target import Runtime, Target, check_taken
from opgold.tracked.hints import before_upgrade
from opgold.triage.pace import TimingRules
from opgold.triage.upgrade import Comparison, compare, pair_runtimes, pair_tests, runtimes_across_formats


@click.command(epilog=f"{PATH_HELP} OTHER_PATH is the candidate's model, in any format.")
@click.argument("path")
@click.argument("other_path", required=False)
@click.option("--baseline", help=f"What you use now. {RUNTIME_HELP}")
@click.option("--candidate", help="What you would move to, written the same way.")
@click.option("--runtime", help="For whichever side is not given (default: as installed).")
@click.option(
    "--match",
    "told",
    multiple=True,
    metavar="NAME=OTHER[@LAYOUT]",
    help="OTHER_PATH's name for an input or output, and its layout: same, nhwc or nchw. May be repeated.",
)
@device_option
@click.option("--time-only", is_flag=True, help="Leave the outputs unchecked.")
@with_pace_options
@results_option
@timeout_option
@expectations_option
@with_model_options
def command(
    options: UserOptions,
    path: str,
    other_path: str | None,
    baseline: str | None,
    candidate: str | None,
    runtime: str | None,
    told: tuple[str, ...],
    device: str,
    time_only: bool,
    rules: TimingRules,
    results: Path | None,
    timeout: float,
    expectations: Path | None,
) -> None:
    """Say what an upgrade breaks, fixes, slows down, speeds up or makes heavier.

    Each case gets one word, and an exit status:

    \b
      same, faster          0  both are right, and the candidate is within every limit
      inconclusive          0  both are right, and --seconds ran out before the timing was clear
      not timed             0  both are right, and one is emulated or is a converter
      fixed                 0  only the baseline fails
      slower, heavier       1  the whole confidence interval of a time, or of memory, is past its limit
      broke                 1  only the candidate fails, even if a suite knows it; --expectations can accept that
      differs               1  outputs that have no known right answer disagree; neither side is blamed
      still fails, changed  1  both fail, alike or not; 0 if a suite knows the failure
      not compared          1 or 2, as a side could not run; 0 if a suite leaves the case to other machines

    A load time under 100 ms, peak memory under 32 MB and reserved memory under 64 MB count as that much. Of several
    data sets or steps, all are checked and the first is measured. For a decoder that is the prompt; to time one token,
    add --dim sequence_length=1 --dim past_sequence_length=64, in the model's own names.

    With two paths, the second model gets the first one's inputs and must give its right answer, to within the first
    one's rounding and float16's. Each runs on its format's usual runtime. Inputs and outputs are matched by name, then
    by position, then by shape. Channels may move to or from the last axis, and quantised ends use their own scale. If
    that leaves a doubt, opgold asks for --match. Other flags use the first model's names. For a quantised model, use
    `opgold accuracy`.
    """
    sides = [baseline or runtime, candidate or runtime]
    selection = Selection([device], [text for text in sides if text])
    old, new = (Runtime.parse(text) if text else None for text in sides)
    checking = Checking.NONE if time_only else Checking.ALL
    if told and not other_path:
        raise BadInput("--match pairs the inputs and outputs of two models. Give OTHER_PATH too.")
    # The options go by the baseline's names, since the candidate gets its inputs.
    found = [find_tests([path], options), *([find_tests([other_path], options, check=time_only)] if other_path else [])]
    file = ExpectationsFile(expectations)
    tests = [
        [replace(test, checking=checking, further=() if time_only else test.further) for test in each.tests]
        for each in found
    ]
    models = pair_tests(*tests) if other_path else [(test, test) for test in tests[0]]
    *asked, either = (Runtime.parse(text) if text else None for text in (baseline, candidate, runtime))
    runs = [
        ((first, Target(before, device)), (second, Target(after, device)))
        for first, second in models
        for before, after in runtimes_across_formats((first, second), asked, either)
        or pair_runtimes(first, old, new, find_device(device).usual_runtime)
    ]
    if not runs:
        raise BadInput("No case here runs on those runtimes. Suites name their runtimes; choose one of those.")
    check_taken(options.runtime_options, [target.runtime for sides in runs for _, target in sides])
    changes: Counter[str] = Counter()
    unchecked: list[str] = []
    lacking = False
    with (
        Output(results) as output,
        Session(timeout=timeout, expectations=file, notify=output.notify) as session,
    ):
        selection.reach(session.engine)
        output.begin("Comparing", 2 * len(runs))
        for old_side, new_side in runs:
            test = new_side[0]
            output.doing(f"Comparing {test.id}")
            comparison = compare(session.engine, old_side, new_side, rules, told)
            both = (comparison.baseline, comparison.candidate)
            for result in both:
                output.add(result)
            hints = before_upgrade((old_side[0], comparison.baseline), (test, comparison.candidate))
            output.say("\n".join([_lines(comparison), *hints]))
            if other_path and not (time_only or test.may_skip):
                _point_to_accuracy(old_side[0], test, output)
            changes[comparison.change] += 1
            if comparison.change == "not compared" and not test.may_skip:
                unchecked.append(f"{test.id} was not compared.")
                lacking |= any(each.outcome == Outcome.UNAVAILABLE and each.stage == "load" for each in both)
            elif comparison.change == "differs":
                unchecked.append(f"To learn which side is right, store the right outputs with {old_side[0].id}.")
            elif time_only and comparison.change == "not timed":
                unchecked.append(f"{test.id} was neither checked nor timed.")
        output.say(", ".join(f"{count} {change}" for change, count in changes.most_common()))
        output.fail(["Nothing was compared."] if set(changes) == {"not compared"} else unchecked)
        output.fail(file.strays(suite_file for each in found for suite_file in each.files))
        for line in file.without_file(output.results):
            output.say(line)
    # That the baseline fails is no reason to hold back the upgrade, unless it could not be tried at all.
    judged = output.results[1::2] + [result for result in output.results[::2] if result.verdict == Verdict.ERROR]
    sys.exit(output.exit_status(judged, lacking=lacking))


def _point_to_accuracy(original: Test, shipped: Test, output: Output) -> None:
    with suppress(OpgoldError):  # its own result has said what is wrong with a file
        if advice := pointer(model_of(original), model_of(shipped), (original.id, shipped.id)):
            output.say(indent(advice, "    "))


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
