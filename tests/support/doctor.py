"""Runs `opgold doctor`, and reads what it says."""

import re
from dataclasses import dataclass

from click.testing import CliRunner

from opgold.cli.doctor_command import command
from opgold.doctor import checks, link, providers
from opgold.extend import Runtime

_FINDING = re.compile(r"^(ok|FAILED|not checked|n/a) +(Developer Mode|\w+) +(.*(?:\n {28}.*)*)", re.MULTILINE)
GENERAL = ["connection", "start", "transfer", "launches", "exit", "crash", "hang", "model", "sums", "times"]
ORDER = ["tools", "versions", "pairing", "Developer Mode", "lock", "build", "signing", "install", *GENERAL]


@dataclass
class Visit:
    status: int
    output: str
    file: str

    def said(self, check, state="ok"):
        """The texts of that check's findings which are in that state."""
        return "\n".join(text for *found, text in _FINDING.findall(self.output) if found == [state, check])

    def passed(self):
        assert self.status == 0, self.output
        findings = _FINDING.findall(self.output)
        assert list(dict.fromkeys(check for _, check, _ in findings)) == ORDER
        return {check for state, check, _ in findings if state == "ok"}

    def assert_stops_at(self, check, status, *words):
        state, last, text = _FINDING.findall(self.output)[-1]
        assert (state, last, self.status) == ("FAILED", check, status), self.output
        assert all(each in text for each in words), text
        assert self.output.count("FAILED") == self.file.count("\nFAILED") == 1


def shorten(patch, *runtimes, launches=1):
    """The same checks, with fewer repeats and, if any are named, only these runtimes."""
    patch(link, "LAUNCHES", launches)
    patch(link, "_SECONDS_TO_HANG", 0.1)
    patch(providers, "_WARM_SAMPLES", 1)
    if runtimes:
        patch(checks, "all_runtimes", lambda: list(map(Runtime.parse, runtimes)))


def visit(device, folder):
    """In this process, so that a test can shorten it."""
    out = folder / "doctor.txt"
    result = CliRunner().invoke(command, ["--device", device, "--out", str(out)], catch_exceptions=False)
    return Visit(result.exit_code, result.stdout, out.read_text())
