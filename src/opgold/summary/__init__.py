"""What a run prints. Each `*_table.py` file adds a table through its `render(results) -> list[str]`."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from textwrap import indent

from opgold.engine.results import Result
from opgold.engine.timing import describe as describe_timing
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.placement import describe as describe_placement
from opgold.summary.status import STATUSES, status_of, verdict_word
from opgold.worker.colour import without_colour

_LOG_LINES = 15


def explain(result: Result) -> str:
    """Everything needed to act on one result."""
    lines = [
        f"{verdict_word(result.verdict)}: {result.outcome} at {result.stage} on {result.target}",
        result.message,
        result.advice,
    ]
    lines += result.notes
    if result.contested:
        lines.append(f"The right answer is contested: {result.contested}")
    if not result.observed:
        lines.append("This expectation was read in a source or a report, and has not been observed.")
    if log := result.log.strip().splitlines()[-_LOG_LINES:]:
        lines += ["Log:", *(f"  {line[:300]}" for line in log)]
    lines.append(result.rerun and f"Rerun: {result.rerun}")
    return printable("\n".join(filter(None, lines)))


def brief(result: Result) -> str:
    """A line for the result, and one more for each thing to know about it."""
    golden = f"  golden: {result.golden}" if result.golden else ""
    head = f"{headline(result):<21} {result.case}  [{result.target}]{golden}"
    return "\n".join([head, *(indent(line, "    ") for line in details(result))])


def details(result: Result) -> list[str]:
    lines = [result.message and f"{result.stage}: {result.message}", result.advice, *result.notes]
    if result.placement and result.placement.get("accelerator") and result.outcome != Outcome.MISPLACED:
        lines.append(describe_placement(result.placement))
    lines += [describe_timing(entry) for entry in result.timing if entry["conclusion"] != "slow"]
    if result.outcome in (Outcome.CRASH, Outcome.TIMEOUT) and not result.verdict.green:
        lines += [f"log: {line[:200]}" for line in result.log.strip().splitlines()[-5:]]
    return [line for line in lines if line]


def printable(text: str) -> str:
    """A runtime's words must not steer the terminal. Its colours are dropped, and other control codes are spelt out."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() or char in "\n\t" else repr(char)[1:-1] for char in without_colour(text))


def why_not_run(result: Result) -> str:
    return f"{result.target} predates the model's opset" if result.predates else " ".join(result.message.split())


def issue_status(group: Sequence[Result]) -> str:
    """One word or two for the results of an upstream issue."""
    return status_of(group).word


def by_issue(results: Sequence[Result]) -> list[str]:
    groups: dict[tuple[str, str], list[Result]] = defaultdict(list)
    for result in results:
        file = result.case.partition("::")[0]
        groups[result.issue or f"{file} (no upstream issue)", "" if result.issue else file].append(result)
    ranked = []
    for (name, _), group in groups.items():
        status = status_of(group)
        rank = (all(result.verdict.green for result in group), STATUSES.index(status.word))
        contested = ", contested" if any(result.contested for result in group) else ""
        fixed = f"; fixed in {', '.join(sorted(status.fixed_in))}" if status.fixed_in else ""
        lines = [f"{status.word:<12}{name}  ({tally(group)}{contested}{fixed})"]
        lines += [f"{'':<12}{remark}" for remark in status.remarks]
        reasons = Counter(why_not_run(result) for result in group if result.verdict == Verdict.SKIPPED)
        lines += [f"{'':<12}{count} not run: {reason[:240]}" for reason, count in reasons.most_common(6)]
        if len(reasons) > 6:
            lines.append(f"{'':<12}and {len(reasons) - 6} more reasons, in the results")
        ranked.append((rank, name, lines))
    return [printable(line) for _, _, lines in sorted(ranked) for line in lines]


def timing_lines(results: Sequence[Result]) -> list[str]:
    timed = [(result, entry) for result in results for entry in result.timing]
    return [f"{result.case} on {result.target}: {describe_timing(entry)}" for result, entry in timed]


def tables(results: Sequence[Result]) -> list[str]:
    modules = [import_module(f"{__name__}.{path.stem}") for path in sorted(Path(__file__).parent.glob("*_table.py"))]
    return [line for module in modules for line in module.render(results)]


def tally(results: Sequence[Result]) -> str:
    counts = Counter(result.verdict for result in results)
    text = ", ".join(f"{counts[verdict]} {verdict_word(verdict)}" for verdict in Verdict if counts[verdict])
    emulated = sum(result.emulated for result in results if result.ran)
    return (text or "no results") + (f"; {emulated} emulated" if emulated else "")


def headline(result: Result) -> str:
    """The outcome, with the verdict where that adds something."""
    plain = (result.outcome == Outcome.OK and result.verdict == Verdict.PASS) or result.outcome == Outcome.ERROR
    return str(result.outcome) if plain else f"{result.outcome} ({verdict_word(result.verdict)})"
