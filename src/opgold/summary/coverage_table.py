"""Which operator runs in which dtype on which runtime, and how long calibrating each network would take.

Everything comes from results whose case has a `dtype` tag and one of these:

- `operator`, with `kernel` (its name in a model file) and `reported_in` (initials of the networks said to need it);
- `network`, and for a projection `samples` and `reported_s` (seconds a sample before and after optimisation).

A `causes` tag gives, by runtime, the reason for a known failure whose message does not.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from opgold.engine.results import Result
from opgold.suite.outcomes import Outcome, Verdict
from opgold.summary import printable, why_not_run
from opgold.summary.status import verdict_word

State = Literal["gap", "not run", "fell back", "ok"]

_MARKS: dict[State, str] = {"gap": "x", "not run": "-", "fell back": "~", "ok": "ok"}  # the worst first
_SHORT_DTYPES = {"float32": "f32", "uint8": "u8", "int8": "i8"}
_LONGEST_REASON = 220


@dataclass(frozen=True)
class Cell:
    state: State
    reason: str = ""


@dataclass(frozen=True)
class Row:
    name: str
    cells: dict[tuple[str, str], Cell]  # by target and dtype
    needed_by: str | None  # initials of the networks whose files hold this operator; None if no network ran
    reported_in: str | None  # the same by the report, among the networks that ran


@dataclass(frozen=True)
class Projection:
    network: str
    samples: int
    seconds: dict[str, float]  # for all the samples, by target, from the time of one run
    reported: tuple[float | None, ...]  # likewise, before and after optimisation


@dataclass(frozen=True)
class Coverage:
    columns: list[tuple[str, str]]  # target and dtype
    operators: list[Row]
    networks: list[Row]
    projections: list[Projection]


def coverage(results: Sequence[Result]) -> Coverage:
    tagged = [each for each in results if "dtype" in each.tags and each.tags.keys() & {"operator", "network"}]
    operators, networks = _grouped(tagged, "operator"), _grouped(tagged, "network")
    kernels = {
        name[:1]: {kernel for each in group for kernel in each.details.get("operators", ())}
        for name, group in networks.items()
    }
    kernels = {initial: found for initial, found in sorted(kernels.items()) if found}
    rows = []
    for name, group in operators.items():
        tags = group[0].tags
        needed = "".join(initial for initial, found in kernels.items() if tags.get("kernel") in found)
        reported = "".join(initial for initial in kernels if initial in tags.get("reported_in", ""))
        rows.append(Row(name, _cells(group), *((needed, reported) if kernels else (None, None))))
    present = {(each.target, str(each.tags["dtype"])) for each in tagged}
    dtypes = dict.fromkeys([*_SHORT_DTYPES, *sorted(dtype for _, dtype in present)])
    targets = sorted({target for target, _ in present})
    return Coverage(
        [(target, dtype) for target in targets for dtype in dtypes if (target, dtype) in present],
        rows,
        [Row(name, _cells(group), None, None) for name, group in networks.items()],
        [projection for name, group in networks.items() if (projection := _projection(name, group))],
    )


def render(results: Sequence[Result]) -> list[str]:
    found = coverage(results)
    return [printable(line) for line in (*_coverage_lines(found), *_projection_lines(found))]


def _grouped(results: Iterable[Result], tag: str) -> dict[str, list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        if tag in result.tags:
            groups.setdefault(str(result.tags[tag]), []).append(result)
    return dict(sorted(groups.items()))


def _cells(results: list[Result]) -> dict[tuple[str, str], Cell]:
    """Of the cases in a cell, the worst speaks."""
    cells: dict[tuple[str, str], list[Cell]] = {}
    for result in sorted(results, key=lambda each: (each.verdict.green, each.case)):
        cells.setdefault((result.target, str(result.tags["dtype"])), []).append(_cell(result))
    return {key: min(group, key=lambda cell: list(_MARKS).index(cell.state)) for key, group in cells.items()}


def _cell(result: Result) -> Cell:
    if not result.ran:
        return Cell("not run", ("opgold failed: " if result.verdict == Verdict.ERROR else "") + why_not_run(result))
    if result.outcome != Outcome.OK:
        cause = result.tags.get("causes", {}).get(result.runtime) if result.verdict == Verdict.KNOWN else None
        return Cell(
            "gap", f"{result.outcome} ({verdict_word(result.verdict)}): {cause or ' '.join(result.message.split())}"
        )
    placement = result.placement or {}
    accelerator = placement.get("accelerator")
    others = {name: share for name, share in placement.get("providers", {}).items() if name != accelerator}
    left = sorted({operator for share in others.values() for operator in share.get("operators", ())})
    if accelerator and left:
        return Cell("fell back", f"{accelerator} left {', '.join(left)} to the {' and '.join(others)} kernels")
    return Cell("ok")


def _projection(network: str, results: list[Result]) -> Projection | None:
    timed = [each for each in results if each.tags.get("samples") and "first_run_s" in each.measures]
    timed = [each for each in timed if each.outcome in (Outcome.OK, Outcome.SLOW) and not each.emulated]
    if not timed:
        return None
    samples, reported = timed[0].tags["samples"], timed[0].tags.get("reported_s", (None, None))
    seconds = {each.target: each.measures["first_run_s"] * samples for each in timed}
    return Projection(network, samples, seconds, tuple(each and each * samples for each in reported))


def _coverage_lines(found: Coverage) -> list[str]:
    if not found.columns:
        return []
    notes: dict[Cell, int] = {}

    def mark(cell: Cell | None) -> str:
        number = notes.setdefault(cell, len(notes) + 1) if cell and cell.reason else ""
        return f"{_MARKS[cell.state]}{number}" if cell else ""

    dtypes_of: dict[str, list[str]] = {}
    for target, dtype in found.columns:
        dtypes_of.setdefault(target, []).append(dtype)
    grid = [["", "", *heading] for heading in _headings(dtypes_of)]
    grid.append(["", "used by", *(_run_of(_SHORT_DTYPES.get(d, d) for d in dtypes) for dtypes in dtypes_of.values())])
    for row in (*found.operators, *found.networks):
        marks = [_run_of(mark(row.cells.get((target, d))) for d in dtypes) for target, dtypes in dtypes_of.items()]
        grid.append([row.name, row.needed_by or "", *marks])
    legend = [f"{_MARKS[cell.state]}{n:<3}{cell.state}: {cell.reason[:_LONGEST_REASON]}" for cell, n in notes.items()]
    return ["", "Operator coverage", *_aligned(grid), *legend, *_against_report(found.operators)]


def _against_report(rows: list[Row]) -> list[str]:
    if all(row.needed_by is None for row in rows):
        return []
    differences = [
        f"{row.name} is in {row.needed_by or 'none'}, and is reported in {row.reported_in or 'none'}"
        for row in rows
        if row.needed_by != row.reported_in
    ]
    verdict = f"differs from the report: {'; '.join(differences)}" if differences else "agrees with the report"
    return [f'"used by" gives the initials of the networks whose model files hold the operator. It {verdict}.']


def _projection_lines(found: Coverage) -> list[str]:
    if not found.projections:
        return []
    targets = sorted({target for projection in found.projections for target in projection.seconds})
    extra = ("", "reported", "reported"), ("samples", "before", "after")
    grid = [["", *left, *right] for left, right in zip(extra, _headings(targets), strict=True)]
    for each in found.projections:
        times = (*each.reported, *map(each.seconds.get, targets))
        grid.append([each.network, f"{each.samples:,}", *map(_duration, times)])
    return ["", "Projected calibration time, from one run here and from the report's own machine", *_aligned(grid)]


def _headings(targets: Iterable[str]) -> list[list[str]]:
    """Two lines: each target's runtime, then its release and device."""
    parts = [target.partition(" ") for target in targets]
    return [[part[0] for part in parts], [part[2] for part in parts]]


def _run_of(marks: Iterable[str]) -> str:
    return " ".join(f"{mark:<3}" for mark in marks)


def _duration(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"


def _aligned(grid: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*grid, strict=True)]
    return ["  ".join(text.ljust(width) for text, width in zip(row, widths, strict=True)).rstrip() for row in grid]
