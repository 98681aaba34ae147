"""The status of every tracked report as one Markdown table, a line each."""

import re
from collections import defaultdict
from itertools import groupby

from opgold.report.contents import Report
from opgold.report.issues import Issue, Stretch, Strip, issue_key
from opgold.report.table import release_order

HEAD = """\
# Tracked bugs

{warning}{reported} public reports have been seen to fail on a real release, {others} of them in projects other than
ONNX Runtime. {unreported} more faults have no report, and are named by their suite. Measured on {day}, on Linux x86-64;
[what has run on what](../docs/what-ran.md) has the limits, and `python tools/update_status.py` measures it again.

- **Fails in** gives the first and last release on which a run showed the fault. `≤` means that no earlier release was
  seen to pass, so going back may not help.
- **Status** is that of the newest release that was run, as listed below the table. `fixed in` names the first that was
  seen to pass after the last failure.
- `not run` and `partly run`: the report needs hardware or a program that was not there.
- `emulated`: seen only under an emulator or a simulator. `contested`: the right answer is disputed.

| Report | What goes wrong | Fails in | Status |
| --- | --- | --- | --- |
"""


def status_table(report: Report) -> str:
    issues = sorted(report.issues, key=lambda issue: (not issue.url, _in_order(issue.name)))
    # Any other failure may have another cause than the reported one.
    as_reported = {issue_key(each) for each in report.current if each.verdict == "known" and each.outcome != "ok"}
    seen = [issue for issue in issues if issue.key in as_reported and _showing(issue)]
    reported = [issue for issue in seen if issue.url]
    head = HEAD.format(
        warning=f"**{report.headline}, so do not rely on this table.**\n\n" if report.red else "",
        reported=len(reported),
        others=sum(not issue.name.startswith("microsoft/onnxruntime#") for issue in reported),
        unreported=len(seen) - len(reported),
        day=report.day.partition(" ")[0],
    )
    listed = [issue for issue in issues if issue.url or _showing(issue) or issue.status in ("error", "newly fixed")]
    return head + "".join(map(_row, listed)) + f"\nThe newest releases that were run: {_newest(listed)}.\n"


def _newest(issues: list[Issue]) -> str:
    """A later release may exist, of which the table says nothing."""
    versions: dict[str, set[str]] = defaultdict(set)
    for issue in issues:
        for strip in _showing(issue):
            versions[strip.runtime].add(_judged(strip)[-1].releases[-1])
    newest = {runtime: max(each, key=release_order) for runtime, each in sorted(versions.items())}
    plain = {runtime: re.split("[:.]", runtime)[0] for runtime in newest}
    own = (runtime for runtime in newest if runtime == plain[runtime] or newest.get(plain[runtime]) != newest[runtime])
    return ", ".join(f"{runtime} {newest[runtime]}" for runtime in own) or "none"


def _row(issue: Issue) -> str:
    name = issue.name.partition("/")[2].removesuffix(".py")
    cells = [f"[{name}]({issue.url or f'../{issue.key}'})", _text(issue.title), _fails_in(issue), _status(issue)]
    return f"| {' | '.join(cells)} |\n"


def _fails_in(issue: Issue) -> str:
    """Another device is named only where the host does not show the fault, or no longer does."""
    failing = _showing(issue)
    host = [each for each in failing if _on_host(each)]
    named = [each for each in failing if each in host or not host or (all(map(_fix, host)) and not _fix(each))]
    runtimes: dict[str, list[str]] = defaultdict(list)
    for strip in sorted(named, key=lambda each: each.runtime):
        older = "" if _judged(strip)[0].state == "pass" else "≤"
        where = "" if _on_host(strip) else f" on {strip.place.split()[0]}"
        runtimes[f"{older}{', '.join(_failing(strip))}{where}"].append(strip.runtime)
    return "; ".join(f"{' and '.join(names)} {spans}" for spans, names in runtimes.items()) or "not seen here"


def _showing(issue: Issue) -> list[Strip]:
    """If what it reports was not run, its suite's failures are beside the point."""
    return [strip for strip in issue.strips if issue.status != "not run" and _failing(strip)]


def _judged(strip: Strip) -> list[Stretch]:
    return [each for each in strip.stretches if each.state in ("pass", "known")]


def _fix(strip: Strip) -> str:
    """The first release that passed after the last failure, if any did."""
    first = ""
    for each in _judged(strip):
        first = "" if each.state == "known" else first or each.releases[0]
    return first


def _failing(strip: Strip) -> list[str]:
    runs = (
        [release for each in run for release in each.releases]
        for state, run in groupby(_judged(strip), lambda each: each.state)
        if state == "known"
    )
    return [run[0] if len(run) == 1 else f"{run[0]} to {run[-1]}" for run in runs]


def _on_host(strip: Strip) -> bool:
    return strip.place.startswith("host")


def _status(issue: Issue) -> str:
    word, remarks, failing = issue.status, issue.whole.remarks, _showing(issue)
    if word in ("fixed", "passes") and failing:
        if not all(map(_fix, failing)):  # outside the suite's claim, which is all that its status speaks of
            word = "partly fixed"
        elif any(each.fixed_in for each in issue.records):  # without a range that ends, a pass may be luck
            word = f"fixed in {', '.join(dict.fromkeys(map(_fix, failing)))}"
    notes = [short for short in ("contested", "emulation") if any(short in each for each in remarks)]
    return word + (f" ({', '.join(notes).replace('emulation', 'emulated')})" if notes else "")


def _in_order(name: str) -> tuple[str, int]:
    project, _, number = name.partition("#")
    return project.partition("/")[2].lower(), int(number or 0)


def _text(title: str) -> str:
    """Code in backticks stays as it is."""
    plain = re.sub(r"(`[^`]+`)|[\\<`*]|(?<!\w)_", lambda found: found[1] or f"\\{found[0]}", title)
    return plain.replace("|", "\\|")
