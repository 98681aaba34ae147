"""Writes the results of a pytest run, and what is wrong with that run as a whole."""

import posixpath
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from opgold.engine.results import Result
from opgold.engine.results_file import ResultsFile, new_run_id
from opgold.errors import OpgoldError
from opgold.sources.suite_files import SuiteFile


class Recording:
    """It belongs to the process that sees every report, which under xdist is the controller."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self.results: list[Result] = []
        self.faults: list[str] = []
        self.file: ResultsFile | None = None
        self._broken = False
        self._files_of: dict[str, set[str]] = defaultdict(set)  # the collected suite files that cite each issue

    def expect(self, file: SuiteFile) -> None:
        """Note a suite file, whether or not any of it is selected."""
        issues = {check.issue or file.suite.issue for check in file.marked}
        for issue in filter(None, issues | {file.suite.issue if file.suite.cases else None}):
            self._files_of[issue].add(file.id)

    def record_of(self, result: Result) -> dict[str, Any]:
        """Its claim also needs the other files that cite its issue, or deselecting one could make an open bug fixed."""
        record, own = result.record(), result.case.partition("::")[0]
        if result.claim and result.issue and (others := self._files_of[result.issue] - {own}):
            names = {posixpath.relpath(other, posixpath.dirname(own) or ".") for other in others}
            record["claim"] = result.claim | {"also_in": sorted({*names, *result.claim.get("also_in", ())})}
        return record

    def claim_file(self) -> ResultsFile:
        if self.file is None:
            config, run = self._config, new_run_id()
            chosen, default = config.option.opgold_results, config.rootpath / "reports" / "runs" / f"{run}.jsonl"
            self.file = ResultsFile(Path(config.invocation_params.dir, chosen) if chosen else default, run)
            config.add_cleanup(self.file.close)  # for a usage error, after which the session does not finish
        return self.file

    def begin(self, planned: int | None) -> None:
        self._write(lambda file: file.begin(planned))

    def take(self, record: dict[str, Any]) -> None:
        self.results.append(Result.from_record({**record, "log": ""}))
        self._write(lambda file: file.write(record))

    def close(self) -> None:
        if self.file:
            self._write(lambda file: file.close(self.faults))

    def _write(self, action: Callable[[ResultsFile], None]) -> None:
        try:
            if not self._broken:
                action(self.claim_file())
        except OpgoldError as error:
            self._broken = True
            self.faults.append(f"The results are incomplete. {error}")
