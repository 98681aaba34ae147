"""What `reduce`, `blame` and `repro` share: they take one case, and begin by confirming that it fails."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import click

from opgold.cli.options import RUNTIME_HELP, device_option, stacked, timeout_option
from opgold.cli.output import Output
from opgold.devices import find_device
from opgold.engine.core import Engine
from opgold.errors import BadInput
from opgold.sources.paths import find_tests
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions
from opgold.suite.placement import Placement
from opgold.suite.target import Runtime, Target, check_taken
from opgold.triage.suspect import DEFAULT_RUNS, NotReproduced, Suspect, accuse, confirm, told

one_failure = stacked(
    click.argument("path"),
    click.option("--runtime", help=f"Where it fails: {RUNTIME_HELP}"),
    device_option,
    click.option(
        "--runs", type=click.IntRange(1), default=DEFAULT_RUNS, help="How many runs in a row make a failure certain."
    ),
    timeout_option,
)
good_options = stacked(
    click.option("--good", help="A runtime on which it is right, and must stay right."),
    click.option("--good-device", help="Where --good runs (default: --device if it can, else host)."),
    click.option("--takes", help="What the accelerator must take of the model: all or none."),
)
out_option = click.option(
    "--out", type=Path, required=True, metavar="DIR", help="A new or empty folder for the result."
)
ONE_PATH_HELP = "PATH is a model file, a test-data folder, or FILE::CASE."


def one_case(
    path: str, options: UserOptions, runtime: str | None, device: str, takes: str | None = None
) -> tuple[Test, Target]:
    requested = [Runtime.parse(runtime)] if runtime else []
    test, *others = find_tests([path], options).tests
    if others:
        raise BadInput(f"{path} holds {len(others) + 1} cases. Name one, such as {test.id}.")
    runtimes = test.runtimes(requested, find_device(device).usual_runtime)
    runtimes = [each for each in runtimes if each.label in {asked.label for asked in requested}] or runtimes
    if len(runtimes) != 1:
        choices = ", ".join(each.label for each in runtimes or test.runtimes([]))
        raise BadInput(f"{test.id} runs on {choices}. Choose one with --runtime.")
    check_taken(options.runtime_options, runtimes)
    if takes:
        test = replace(test, case=replace(test.case, placement=[Placement(takes=takes)]))
    return test, Target(runtimes[0], device)


def good_target(good: str | None, good_device: str | None, bad: Target) -> Target | None:
    if not (good or good_device):
        return None
    runtime = Runtime.parse(good) if good else bad.runtime
    return Target(runtime, good_device or (bad.device if find_device(bad.device).supports(runtime) else "host"))


@contextmanager
def confirmed(
    test: Test, target: Target, good: Target | None, runs: int, timeout: float, *, accusing: bool
) -> Iterator[tuple[Suspect, Output]]:
    """A case that turns out not to fail, now or later, ends the command with status 1.

    So does one that the runtime cannot help, if the command is `accusing` it.
    """
    with Output(doing="Confirming the failure") as output, Engine(timeout=timeout, notify=output.notify) as engine:
        try:
            suspect = confirm(engine, test, target, good, runs)
            if accusing:
                suspect = accuse(suspect)
            output.say(f"{test.id} fails on {suspect.run.where} in {suspect.runs} of {suspect.runs} runs.")
            output.say(f"    {told(suspect.run)}")
            yield suspect, output
        except NotReproduced as reason:
            output.say(str(reason))
            sys.exit(1)
