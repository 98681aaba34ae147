"""From the paths that the user gave to the records that are current, and their baseline."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from opgold.errors import BadInput
from opgold.report.baseline import Pairing, against_given, against_previous
from opgold.report.records import Reading, Record, Warn, find_files, read_records
from opgold.report.runs import Run, find_runs, is_outdated, standing
from opgold.report.table import runs_folder


def pair_files(results: Sequence[Path], baseline: Sequence[Path], warn: Warn) -> Pairing:
    folder = runs_folder()
    given = results or [folder]
    files = find_files(given, warn) if results or folder.is_dir() else []
    before = find_files(baseline, warn)
    # A folder of results may well hold the baseline too.
    only_baseline = {file.resolve() for file in before} - {path.resolve() for path in given}
    files = [file for file in files if file.resolve() not in only_baseline] or files
    reading = read_records(files, warn)
    if not (reading.records or reading.blank):
        raise _no_results(given)
    records, runs = _without_false_starts(reading, given, folder, warn)
    placements, records = [each for each in records if each.placement_only], _of_runs(records)
    if baseline:
        pairing = _against_files(records, read_records(before, warn), baseline, warn)
    else:
        history = read_records(_runs_beside(files, folder), warn)
        incomplete = {run.id for run in (*runs, *find_runs(history)) if run.faults}
        pairing = against_previous(records, _of_runs(history.records), incomplete)
    current = [*pairing.table.pick(pairing.current), *placements]
    return replace(pairing, incomplete=standing(runs, current), placements=placements)


def _of_runs(records: list[Record]) -> list[Record]:
    return [each for each in records if not each.placement_only]


def _without_false_starts(
    reading: Reading, given: Sequence[Path], folder: Path, warn: Warn
) -> tuple[list[Record], list[Run]]:
    """pytest's folder is a history, where a run that failed before anything ran must not stay red for ever."""
    runs, named = find_runs(reading), {path.resolve() for path in given}
    kept_there = [run for run in runs if run.file.resolve().parent == folder.resolve()]
    false_starts = {
        run.id: run
        for run in kept_there
        if run.faults and not run.ran and run.file.resolve() not in named and is_outdated(run, kept_there)
    }
    for run in false_starts.values():
        warn(f"{run.file} is left out: nothing ran in it, and a later run is complete. It can be deleted.")
    records = [record for record in reading.records if record.run not in false_starts]
    return records, [run for run in runs if run.id not in false_starts]


def _against_files(records: list[Record], baseline: Reading, paths: Sequence[Path], warn: Warn) -> Pairing:
    if not baseline.records:
        raise _no_results(paths)
    pairing = against_given(records, _of_runs(baseline.records))
    used = [pairing.table.records[each] for each in (*pairing.against.values(), *pairing.missing.index.tolist())]
    for run in standing(find_runs(baseline), used):
        warn(f"The baseline is incomplete, so a change in a case that it lacks may go unseen. {run.words}")
    return pairing


def _runs_beside(files: list[Path], folder: Path) -> list[Path]:
    """A run that is picked out of pytest's folder has its previous run beside it."""
    named = {file.resolve() for file in files}
    among_runs = all(file.parent == folder.resolve() for file in named)
    return [file for file in sorted(folder.glob("*.jsonl")) if among_runs and file.resolve() not in named]


def _no_results(paths: Sequence[Path]) -> BadInput:
    return BadInput(
        f"There are no results in {', '.join(map(str, paths))}. "
        "Run `pytest suites/`, or give a file written with --results."
    )
