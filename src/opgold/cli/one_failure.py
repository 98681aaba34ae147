"""What `reduce`, `blame` and `repro` share: they take one case, and begin by confirming that it fails."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from opgold.cli.options import RUNTIME_HELP
from opgold.cli.output import Output
from opgold.engine.core import Engine
from opgold.errors import BadInput
from opgold.sources.paths import find_tests
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions
from opgold.suite.placement import Placement
from opgold.suite.target import Runtime, Target
from opgold.triage.suspect import NotReproduced, Suspect, accuse, confirm, told

OnePath = Annotated[str, typer.Argument(metavar="PATH", help="A model file, a test-data folder, or FILE::CASE.")]
OneRuntime = Annotated[str | None, typer.Option("--runtime", help=f"Where it fails: {RUNTIME_HELP}")]
Good = Annotated[str | None, typer.Option("--good", help="A runtime on which it is right, and must stay right.")]
GoodDevice = Annotated[str | None, typer.Option("--good-device", help="Where --good runs (default: as --device).")]
Takes = Annotated[str | None, typer.Option("--takes", help="What the accelerator must take of the model: all or none.")]
Out = Annotated[Path, typer.Option("--out", metavar="DIR", help="A new or empty folder for the result.")]
Runs = Annotated[int, typer.Option("--runs", min=1, help="How many runs in a row make a failure certain.")]


def one_case(
    path: str, options: UserOptions, runtime: str | None, device: str, takes: str | None = None
) -> tuple[Test, Target]:
    requested = [Runtime.parse(runtime)] if runtime else []
    test, *others = find_tests([path], options).tests
    if others:
        raise BadInput(f"{path} holds {len(others) + 1} cases. Name one, such as {test.id}.")
    runtimes = test.runtimes(requested)
    runtimes = [each for each in runtimes if each.label in {asked.label for asked in requested}] or runtimes
    if len(runtimes) != 1:
        choices = ", ".join(each.label for each in runtimes or test.runtimes([]))
        raise BadInput(f"{test.id} runs on {choices}. Choose one with --runtime.")
    if takes:
        test = replace(test, case=replace(test.case, placement=[Placement(takes=takes)]))
    return test, Target(runtimes[0], device)


def good_target(good: str | None, good_device: str | None, bad: Target) -> Target | None:
    if not (good or good_device):
        return None
    return Target(Runtime.parse(good) if good else bad.runtime, good_device or bad.device)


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
                accuse(suspect)
            output.say(f"{test.id} fails on {suspect.run.where} in {suspect.runs} of {suspect.runs} runs.")
            output.say(f"    {told(suspect.run)}")
            yield suspect, output
        except NotReproduced as reason:
            output.say(str(reason))
            raise typer.Exit(1) from None
