"""The status of every tracked report as one Markdown table, a line each."""

import re
from itertools import groupby

from opgold.report.contents import Report
from opgold.report.issues import Issue, Strip

HEAD = """\
# Tracked bugs

{reported} public reports have been seen to fail on a real release, {others} of them in projects other than ONNX
Runtime. {unreported} more faults have no report, and are named by their suite.

"Fails in" gives the first and last release on which a run showed the fault. One that starts at the oldest release that
was run may be older. The status is that of the newest release, and `not run` means that the report needs hardware or a
program that was not there. Measured on {day}, on Linux x86-64; [what has run on what](../docs/what-ran.md) has the
limits, and `python tools/update_status.py` measures it again.

| Report | What goes wrong | Fails in | Status |
| --- | --- | --- | --- |
"""


def status_table(report: Report) -> str:
    issues = sorted(report.issues, key=lambda issue: (not issue.url, _in_order(issue.name)))
    seen = [issue for issue in issues if _showing(issue)]
    reported = [issue for issue in seen if issue.url]
    head = HEAD.format(
        reported=len(reported),
        others=sum(not issue.name.startswith("microsoft/onnxruntime#") for issue in reported),
        unreported=len(seen) - len(reported),
        day=report.day.partition(" ")[0],
    )
    return head + "".join(_row(issue) for issue in issues if issue.url or issue in seen)


def _row(issue: Issue) -> str:
    name = issue.name.partition("/")[2].removesuffix(".py")
    cells = [f"[{name}]({issue.url or f'../{issue.key}'})", _text(issue.title), _fails_in(issue), _status(issue)]
    return f"| {' | '.join(cells)} |\n"


def _fails_in(issue: Issue) -> str:
    """Another device is named only where the host does not show the fault, and another variant where it differs."""
    failing = _showing(issue)
    ranges: dict[tuple[str, str], str] = {}
    for strip in sorted([each for each in failing if _on_host(each)] or failing, key=lambda each: each.runtime):
        spans, where = ", ".join(_failing(strip)), "" if _on_host(strip) else f" on {strip.place.split()[0]}"
        ranges.setdefault((strip.runtime.partition(":")[0], spans), f"{strip.runtime} {spans}{where}")
    return "; ".join(ranges.values()) or "not seen here"


def _showing(issue: Issue) -> list[Strip]:
    """If what it reports was not run, its suite's failures are beside the point."""
    return [strip for strip in issue.strips if issue.status != "not run" and _failing(strip)]


def _failing(strip: Strip) -> list[str]:
    judged = (each for each in strip.stretches if each.state != "skipped")
    runs = (
        [release for each in run for release in each.releases]
        for state, run in groupby(judged, lambda each: each.state)
        if state == "known"
    )
    return [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]


def _on_host(strip: Strip) -> bool:
    return strip.place.startswith("host")


def _status(issue: Issue) -> str:
    remarks = issue.whole.remarks
    word = next((each for each in remarks if each.startswith("fixed in")), issue.status)
    if word == "passes" and _showing(issue):  # its known failure has a condition, and no range that ends
        word = "fixed"
    notes = [short for short in ("contested", "emulation") if any(short in each for each in remarks)]
    return word + (f" ({', '.join(notes).replace('emulation', 'emulated')})" if notes else "")


def _in_order(name: str) -> tuple[str, int]:
    project, _, number = name.partition("#")
    return project.partition("/")[2].lower(), int(number or 0)


def _text(title: str) -> str:
    """Code in backticks stays as it is."""
    plain = re.sub(r"(`[^`]+`)|[\\<`*]|(?<!\w)_", lambda found: found[1] or f"\\{found[0]}", title)
    return plain.replace("|", "\\|")
