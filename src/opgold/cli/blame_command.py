"""opgold blame"""

import typer

from opgold.cli.model_options import with_model_options
from opgold.cli.one_failure import OnePath, OneRuntime, Runs, confirmed, one_case
from opgold.cli.options import OneDevice, Timeout
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.sources.user_models import UserOptions
from opgold.triage.blame import blame, optimiser_of
from opgold.triage.suspect import DEFAULT_RUNS


@with_model_options
def command(
    options: UserOptions,
    path: OnePath,
    runtime: OneRuntime = None,
    device: OneDevice = "host",
    runs: Runs = DEFAULT_RUNS,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Name the optimiser pass or rewrite rule that makes a case fail."""
    test, target = one_case(path, options, runtime, device)
    optimiser = optimiser_of(target)
    with confirmed(test, target, None, runs, timeout, accusing=True) as (suspect, output):
        output.doing("Turning passes off")
        found = blame(suspect)
        output.say(found.summary)
        if found.cures and (workaround := optimiser.workaround(found.cures[0])):
            output.say(f"To work around it: {workaround}")
    raise typer.Exit(0 if found.settled else 1)
