"""opgold doctor"""

import platform
import sys
from collections import Counter
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path

import click

from opgold.api import Session
from opgold.cli.options import device_option
from opgold.cli.output import Output
from opgold.devices import find_device
from opgold.doctor.checks import Doctor, Finding, State
from opgold.doctor.log import Log
from opgold.files import shown, write_atomically


@click.command()
@device_option
@click.option("--out", type=Path, default="opgold-doctor.txt", metavar="FILE", help="The file for a bug report.")
def command(device: str, out: Path) -> None:
    """Check a device from its tools to its accelerators, and stop at the first failure with its cure.

    In order, it checks the vendor's tools, pairing and lock; building, signing and installing the runner; a transfer of
    10 MB and 20 launches; that an exit, a crash and a hang are each reported as such; a convolution on each provider
    and compute unit; whether sums are in float16; and that times can be taken. The last lines name each runtime that
    could not be checked as "Not proved".

    Every command and its answer go into one file, without serial numbers, team ids, device names or your home folder.
    Read it before you publish it, since a tool may print a private word in a form that opgold has not met.

    Exit status: 0 all that could be checked holds, 1 a check failed or no model ran, 2 the device cannot be had.
    """
    findings: list[Finding] = []
    with Output(doing="Checking") as output, Log() as log:
        unconnected = find_device(device, output.notify)
        checkup = unconnected.checkup()

        def private(answers: Sequence[str]) -> list[str]:
            return [unconnected.serial or "", *(checkup.private(answers) if checkup else ())]

        def write(closing: str) -> None:
            setting = f"opgold {metadata.version('opgold')}, Python {platform.python_version()}, {platform.platform()}"
            summary = [f"opgold doctor --device {device}", setting, "", *map(str, findings), "", closing]
            write_atomically(out, log.text(summary, private).encode(errors="backslashreplace"))

        write(closing := "It did not finish.")  # so that a bad path is told before the work
        try:
            with Session(notify=output.notify) as session:
                for finding in Doctor(device, unconnected, checkup, session.engine, log).findings(output.doing):
                    findings.append(finding)
                    output.say(str(finding))
                log.heading("tidying up")
            closing = _closing(findings)
        finally:
            write(closing)
        output.say(f"\n{closing}\nFor a bug report, every command and answer is in {shown(out)}")
    sys.exit(findings[-1].exit_status)


def _closing(findings: Sequence[Finding]) -> str:
    if (last := findings[-1]).state == State.FAILED:
        what = "The device cannot be had" if last.exit_status == 2 else "A check failed"
        return f"{what}: see `{last.check.name}`. The checks after it were not made."
    count = Counter(finding.state for finding in findings)
    others = f"{count[State.NOT_CHECKED]} could not be made, and {count[State.NOT_APPLICABLE]} do not apply"
    unproved = [
        finding.check.subject
        for finding in findings
        if finding.state == State.NOT_CHECKED and finding.check.name in ("start", "model")
    ]
    return f"{count[State.OK]} checks hold, {others}." + (f"\nNot proved: {', '.join(unproved)}." if unproved else "")
