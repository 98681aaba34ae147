"""Which runs are incomplete, and which of those no later run has made good."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

from opgold.engine.results_file import UNKNOWN_PLAN
from opgold.report.records import Reading, Record


@dataclass(frozen=True)
class Run:
    id: str
    file: Path
    faults: list[str]  # none if it is complete
    ran: bool  # any of its cases
    began: str
    ended: str
    blank: bool = False

    @property
    def words(self) -> str:
        return f"{self.file}: {' '.join(self.faults)}"


def find_runs(reading: Reading) -> list[Run]:
    groups: dict[str, list[Record]] = defaultdict(list)
    for record in reading.records:
        groups[record.run].append(record)
    return [*map(_run, groups.values()), *map(_blank, reading.blank)]


def is_outdated(run: Run, runs: Sequence[Run]) -> bool:
    """Whether a complete run, in which something ran, began after this one had ended."""
    return any(other.ran and not other.faults and other.began > run.ended for other in runs)


def standing(runs: Sequence[Run], current: Sequence[Record]) -> list[Run]:
    """The incomplete runs on which the report rests.

    One is superseded once later runs have taken the place of all that ran in it. One in which nothing ran has no
    such place, and may be a shard, so it stands as long as any of its records does.
    """
    incomplete = [run for run in runs if run.faults]
    present = {(each.run, each.ran) for each in current} if incomplete else set()
    return [run for run in incomplete if run.blank or (run.id, run.ran) in present or not is_outdated(run, runs)]


def _run(records: list[Record]) -> Run:
    planned = max((each.planned for each in records if each.planned is not None), default=None)
    faults = [fault for each in records for fault in each.faults]
    if planned == UNKNOWN_PLAN:
        faults.insert(0, f"The run was cut short after {len(records):,} of its results.")
    elif planned and len(records) < planned:
        faults.insert(0, f"The run has only {len(records):,} of its {planned:,} results.")
    times, first = [each.time for each in records], records[0]
    return Run(first.run, Path(first.file), faults, any(each.ran for each in records), min(times), max(times))


def _blank(file: Path) -> Run:
    time = datetime.fromtimestamp(file.stat().st_mtime, UTC).isoformat(timespec="milliseconds")
    return Run(str(file), file, ["The run recorded nothing."], False, time, time, blank=True)
