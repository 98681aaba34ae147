"""All the results as one table: for the report's own grouping, for notebooks and for CSV."""

import os
import warnings
from collections.abc import Iterable
from operator import attrgetter
from pathlib import Path

import pandas as pd
from packaging.version import Version

from opgold.report.records import Record, find_files, read_records
from opgold.report.runs import find_runs
from opgold.suite.target import parse_version

RUNS = Path("reports", "runs")
TARGET = ["runtime", "place"]
SERIES = ["series"]  # a number for one case on one target, through its releases and runs
CELL = ["series", "release"]
IN_COLUMN_ORDER = ["remote", "place", "runtime", "release"]  # hosts first

_IDENTITY = ["case", "runtime", "version", "device", "place", "stage", "outcome", "verdict"]
_FLAGS = ["emulated", "observed", "tracks_bug", "predates"]
_NUMBERS = ["max_error", "fallback_nodes", "load_s", "first_run_s", "peak_memory_mb"]
_WORDS = ["signal", "message", "issue", "title", "fixed_in", "placement", "hardware", "rerun", "run", "time", "file"]
_OF_PLACE = ["placement_only", "predicted", "disagreement"]
_TIMING = ["ms", "ratio", "low", "high", "limit", "against", "conclusion", "of", "mb"]


def load_results(*paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]]) -> pd.DataFrame:
    """The results in these files and folders (by default reports/runs), one row for each record.

    A damaged line, a repeated file or an incomplete run gives a `UserWarning`. See docs/reference/reports.md.
    """
    named = [each for path in paths for each in ([path] if isinstance(path, str | os.PathLike) else path)]
    problems: list[str] = []
    reading = read_records(find_files(map(Path, named) if paths else [runs_folder()], problems.append), problems.append)
    for problem in (*problems, *(run.words for run in find_runs(reading) if run.faults)):
        warnings.warn(problem, stacklevel=2)
    tidy = Table(reading.records).tidy()
    words = [name for name in tidy.columns if tidy[name].dtype.kind == "O"]
    return tidy.mask(tidy.eq("")).astype(dict.fromkeys(words, "string"))


def runs_folder() -> Path:
    """Where pytest has put its results: in this folder or, as its root may be higher, in one above."""
    above = (Path(*[".."] * depth, RUNS) for depth in range(len(Path.cwd().parts)))
    return next((folder for folder in above if folder.is_dir()), RUNS)


class Table:
    """Records, and a frame whose index is their positions. Parts of the frame lead back to records through `pick`."""

    def __init__(self, records: list[Record]) -> None:
        self.records = records
        columns = [*_IDENTITY, *_FLAGS, *_NUMBERS, *_WORDS, *_OF_PLACE, "side", "coverage", "division", "operators"]
        frame = pd.DataFrame(list(map(attrgetter(*columns), records)), columns=columns, dtype=object)
        frame = frame.astype(dict.fromkeys(_NUMBERS, float) | dict.fromkeys([*_FLAGS, *_OF_PLACE[:2]], bool))
        frame["time"] = pd.to_datetime(frame["time"], utc=True, format="ISO8601", errors="coerce")
        releases = sorted(frame["version"].unique(), key=release_order)
        frame["release"] = frame["version"].map({version: rank for rank, version in enumerate(releases)})
        frame["remote"] = ~frame["place"].isin([each for each in frame["place"].unique() if each.startswith("host")])
        frame["series"] = frame.groupby(["case", *TARGET], sort=False).ngroup()
        frame["began"] = frame.groupby("run")["time"].transform("min")
        # Oldest first, so that "last" means newest throughout. Without times, the order given decides.
        self.frame = frame.sort_values(["began", "time"], kind="stable", na_position="first")

    def pick(self, rows: pd.DataFrame) -> list[Record]:
        return [self.records[position] for position in rows.index.tolist()]

    def tidy(self) -> pd.DataFrame:
        frame = self.frame.sort_index()
        timed = {
            position: max(entries, key=_nearness_to_budget)
            for position, record in enumerate(self.records)
            if (entries := [entry for entry in record.timing if "ratio" in entry])
        }
        timing = pd.DataFrame(list(timed.values()), index=list(timed), columns=_TIMING, dtype=object)
        timing = timing.astype(dict.fromkeys([*_TIMING[:5], "mb"], float)).add_prefix("timing_")
        later = ["timing_of", "timing_mb"]  # new columns go last, for those who read the CSV by position
        tidy = frame[[*_IDENTITY, *_FLAGS, *_NUMBERS]].join(timing.drop(columns=later)).join(frame[_WORDS])
        return tidy.assign(conformance=frame["operators"].notna()).join(timing[later]).join(frame[_OF_PLACE])


def newest_release(rows: pd.DataFrame) -> pd.DataFrame:
    """Of each case on each target, the last row of its newest release."""
    newest = rows[CELL].sort_values("release", kind="stable").drop_duplicates(SERIES, keep="last")
    return rows.loc[newest.index]


def release_order(version: str) -> tuple[Version, str]:
    """A build that does not tell its release comes first."""
    return parse_version(version) or Version("0"), version


def _nearness_to_budget(entry: dict[str, float]) -> float:
    return entry["ratio"] / entry["limit"] if entry["limit"] else 0.0
