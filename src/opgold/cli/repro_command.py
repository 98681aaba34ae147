"""opgold repro"""

from typing import Annotated

import typer

from opgold.cli.model_options import with_model_options
from opgold.cli.one_failure import (
    Good,
    GoodDevice,
    OnePath,
    OneRuntime,
    Out,
    Runs,
    Takes,
    confirmed,
    good_target,
    one_case,
)
from opgold.cli.options import OneDevice, Timeout
from opgold.engine.harness import DEFAULT_TIMEOUT
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Suite
from opgold.triage.folders import fresh_folder
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.suspect import DEFAULT_RUNS
from opgold.triage.sweep import choose_releases


@with_model_options
def command(
    options: UserOptions,
    path: OnePath,
    out: Out,
    runtime: OneRuntime = None,
    device: OneDevice = "host",
    good: Good = None,
    good_device: GoodDevice = None,
    takes: Takes = None,
    releases: Annotated[str | None, typer.Option(help="Also find which of these fail, such as 1.15.0..1.32.0.")] = None,
    issue: Annotated[str | None, typer.Option(metavar="URL", help="The upstream report, for the suite file.")] = None,
    runs: Runs = DEFAULT_RUNS,
    timeout: Timeout = DEFAULT_TIMEOUT,
) -> None:
    """Write a folder for an upstream issue: the model, a standalone script, a draft of the report and a suite file."""
    test, target = one_case(path, options, runtime, device, takes)
    control = good_target(good, good_device, target)
    tracked = Suite(issue=issue) if issue else test.suite  # which checks the URL
    with fresh_folder(out), confirmed(test, target, control, runs, timeout, accusing=True) as (suspect, output):
        output.doing("Writing the report")
        chosen = choose_releases(target.runtime, releases, output.notify) if releases else []
        bundle = write_bundle(suspect, out, chosen, tracked.issue)
        for line in (*bundle.findings, *bundle.shortfalls):
            output.say(line)
        output.say(f"Wrote {out}: {', '.join(sorted(entry.name for entry in out.iterdir()))}")
    raise typer.Exit(1 if bundle.shortfalls else 0)
