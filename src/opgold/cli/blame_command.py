"""opgold blame"""

import sys

import click

from opgold.cli.model_options import with_model_options
from opgold.cli.one_failure import (
    ONE_PATH_HELP,
    confirmed,
    one_case,
    one_failure,
)
from opgold.sources.user_models import UserOptions
from opgold.triage.blame import blame, optimiser_of


@click.command(epilog=ONE_PATH_HELP)
@one_failure
@with_model_options
def command(options: UserOptions, path: str, runtime: str | None, device: str, runs: int, timeout: float) -> None:
    """Name the optimiser pass or rewrite rule that makes a case fail.

    It works for ONNX Runtime and coremltools. If the case fails with all optimisation off, no pass is blamed. Otherwise
    it names the smallest set of passes without which the case was right in every run, and up to eight such sets in all.

    ONNX Runtime's pass names are read from the release's log and library. On a device they come from a list of those in
    1.15 to 1.32, and turning them off needs 1.18.

    Exit status: 0 it has an answer; 1 the case does not fail alike in every run, the fault is in the stored outputs or
    the model's precision, or no named pass cures it; 2 it could not be run or checked.
    """
    test, target = one_case(path, options, runtime, device)
    optimiser = optimiser_of(target)
    with confirmed(test, target, None, runs, timeout, accusing=True) as (suspect, output):
        output.doing("Turning passes off")
        found = blame(suspect)
        output.say(found.summary)
        if found.cures and (workaround := optimiser.workaround(found.cures[0])):
            output.say(f"To work around it: {workaround}")
    sys.exit(0 if found.settled else 1)
