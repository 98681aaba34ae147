"""opgold report"""

import gc
import sys
from pathlib import Path

import click

from opgold.report.contents import Report
from opgold.report.inputs import pair_files
from opgold.report.plain_text import shortened
from opgold.report.tracker import Tracker
from opgold.report.writers import write_all
from opgold.summary import printable

_REGRESSIONS_NAMED = 10
_RESULTS_HELP = "RESULTS are results files, or folders of them (default: reports/runs)."
_BASELINE_HELP = "A file or folder to compare them with (default: the previous run of each target). May be repeated."


@click.command(epilog=_RESULTS_HELP)
@click.argument("results", type=Path, nargs=-1)
@click.option("--baseline", type=Path, multiple=True, metavar="RESULTS", help=_BASELINE_HELP)
@click.option("--out", type=Path, default="reports/latest", metavar="DIR", help="Where to write the report.")
@click.option("--partial", is_flag=True, help="The run was a selection: excuse absent cases.")
@click.option("--github", is_flag=True, help="Ask GitHub for the state of each issue.")
def command(results: tuple[Path, ...], baseline: tuple[Path, ...], out: Path, partial: bool, github: bool) -> None:
    """Merge results, say what changed since a baseline, and write it as HTML, Markdown and CSV.

    A target is a runtime on a device, whatever its release. Runs of a target that share no case are shards of one run,
    and a run that shares a case with an older one supersedes it. By default the newest run is current, and each case is
    compared with the last run before it that had the case. With --baseline, every release in RESULTS is current. A
    result is compared with the same release if the baseline has it, and otherwise the newest with the newest. The
    candidate of `opgold compare` is compared with its own baseline, unless you give another.

    A run is incomplete if it was killed, lost an xdist worker, could not collect a file, had a failure that no record
    shows, or ran nothing on a runtime or device that was asked for. That makes the report red, even with --partial,
    until a complete run supersedes it. An incomplete baseline gives a warning. A shard that left no file shows only
    against a baseline, or as an issue that is partly run.

    --github never changes the exit status. GITHUB_TOKEN or GH_TOKEN raises its rate limit, and is sent to no other
    host. Answers are cached for an hour, and older ones are shown with their date once the limit is reached.

    Exit status: 1 for a regression, an incomplete run or a device on which nothing ran; 2 if there is no results file,
    or one cannot be opened or has a newer format. A damaged line gives a warning.
    """
    gc.disable()  # nearly all that is made here lives to the end, and searching it takes a tenth of the time
    warnings: list[str] = []

    def warn(text: str) -> None:
        warnings.append(text)
        print(printable(f"opgold: warning: {text}"), file=sys.stderr)

    report = Report(pair_files([*results], [*baseline], warn), warnings, partial=partial)
    if github:
        report.ask(Tracker(warn))
    written = write_all(report, out)
    print(printable("\n".join([*_lines(report), f"Wrote {', '.join(map(str, written))}"])))
    sys.exit(1 if report.red else 0)


def _lines(report: Report) -> list[str]:
    lines = [f"{report.headline}. {report.scope}", *report.incomplete, *report.moves]
    if report.idle_runtimes:
        lines.append(f"Nothing ran on {', '.join(report.idle_runtimes)}.")
    for section in report.sections:
        if section.count:
            lines.append(f"{section.heading}: {section.count:,}")
        regressions = [change.record for change in section.regressions]
        lines += [f"    {shortened(each.case, 200)}  [{each.target}]" for each in regressions[:_REGRESSIONS_NAMED]]
        if len(regressions) > _REGRESSIONS_NAMED:
            lines.append(f"    and {len(regressions) - _REGRESSIONS_NAMED:,} more")
    if report.disagreements:
        lines.append(f"Placements that disagree with the prediction: {len(report.disagreements):,}")
    if report.absent and not report.incomplete:
        lines.append("If cases were left out on purpose, give --partial.")
    return lines + [f"{issue.flag}: {issue.url}" for issue in report.issues if issue.flag]
