"""opgold repro"""

import sys
from pathlib import Path

import click

from opgold.cli.model_options import with_model_options
from opgold.cli.one_failure import (
    ONE_PATH_HELP,
    confirmed,
    good_options,
    good_target,
    one_case,
    one_failure,
    out_option,
)
from opgold.sources.user_models import UserOptions
from opgold.suite.case import Suite
from opgold.triage.folders import fresh_folder
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.sweep import choose_releases


@click.command(epilog=ONE_PATH_HELP)
@one_failure
@out_option
@good_options
@click.option("--releases", help="Also find which of these fail, such as 1.15.0..1.32.0.")
@click.option("--issue", metavar="URL", help="The upstream report, for the suite file.")
@with_model_options
def command(
    options: UserOptions,
    path: str,
    out: Path,
    runtime: str | None,
    device: str,
    good: str | None,
    good_device: str | None,
    takes: str | None,
    releases: str | None,
    issue: str | None,
    runs: int,
    timeout: float,
) -> None:
    """Write a folder for an upstream issue: the model, a standalone script, a draft of the report and a suite file.

    Run `opgold reduce` first, since the folder holds the whole model with its weights.

    \b
      ISSUE.md                      the draft: expected and actual values, the guilty pass, the model, the versions
      repro.py, data.npz            needs only numpy and the runtime; exits 0 if that is right, and 2 if it cannot run
      model.onnx, test_data_set_0/  the model, its inputs and its right outputs
      converted.*                   what the runtime was given, if opgold converted the model
      suite.py                      the case as a suite; beyond 40 nodes or 1,000 values it needs the folder beside it

    The script is tried on the bad release and the good one, and the suite is run. If either does not show the failure,
    the exit status is 1. The script is not tried for a failure on a device, or for Core ML without a Mac. None is
    written for inputs or outputs in bfloat16 or 8-bit floats, or where opgold's own converter follows the one under
    test, as in onnxsim+litert.

    The suite's known range covers the bad, the good and the installed release. Only --releases finds where the bug
    begins and ends.
    """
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
    sys.exit(1 if bundle.shortfalls else 0)
