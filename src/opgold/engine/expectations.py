"""Merges a suite's known failures with a user's expectations file, and brings that file up to date."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from opgold import config
from opgold.engine.judge import Expected, judge
from opgold.engine.results import Result
from opgold.engine.run import Run
from opgold.errors import BadInput
from opgold.files import explained, locked, read_text, shown, write_atomically
from opgold.sources.suite_files import CONFORMANCE, SuiteFile, check_devices
from opgold.suite.advice import fields_for
from opgold.suite.expectations import Entry, Expectations, entry_from, target_fields
from opgold.suite.outcomes import Verdict


class ExpectationsFile:
    def __init__(self, path: Path | None, *, update: bool = False, prefix: str = "--") -> None:
        """With no path, the project's settings may name one. `prefix` starts the options that advice names."""
        self.path, self.update, self._prefix = path.absolute() if path else _configured(), update, prefix
        self._table = Expectations()
        if self.path is None:
            if update:
                raise BadInput(f"There is no expectations file to update. Name one with {prefix}expectations FILE.")
        elif self.path.exists():
            self._table = Expectations.read(self.path)
            check_devices(self.path, [entry.known for entry in self._table.entries])
        elif not update:
            raise BadInput(f"{shown(self.path)} does not exist. Check the path, or add {prefix}update-expectations.")

    def merged(self, run: Run, suite: Expected) -> Expected:
        """An entry that applies takes the place of the suite's known failures."""
        if run.connection is None:
            return suite
        expected = self._overruled(suite, self._table.deciding(run.test.id, run.setting), run)
        if self.update and _is_unexpected(run, expected):
            return self._recording(run, suite) or replace(
                expected, advice="It was not recorded, since no entry could tell it from another failure."
            )
        return expected

    def overrules(self, run: Run) -> bool:
        return bool(run.connection and self._table.deciding(run.test.id, run.setting))

    def save(self, results: Sequence[Result]) -> list[str]:
        """Write what an updating run has seen, and say so. The file is read afresh: other runs may share it."""
        if not (self.update and self.path):
            return []
        from opgold.suite.expectations_draft import Draft

        changed = sorted((each for each in results if "expectation" in each.details), key=lambda each: each.case)
        path = self.path.resolve()  # a link stays a link
        with locked(str(path)):
            if not changed and path.exists():
                return [f"{shown(self.path)} needed no change."]
            draft = Draft(read_text(path) if path.exists() else "", self.path)
            for result in changed:
                change = result.details["expectation"]
                draft.remove(result.case, lambda entry: entry.is_only_for(change["target"]))  # noqa: B023
                if change["entry"]:
                    draft.add(result.case, change["entry"])
            with explained("read", path):
                newline = "\r\n" if path.exists() and b"\r" in path.read_bytes() else "\n"
            write_atomically(path, draft.text().replace("\n", newline))
        failing = sum(result.verdict == Verdict.KNOWN for result in changed)
        counts = f"{failing} now expected to fail, {len(changed) - failing} to pass"
        return [f"Updated {shown(self.path)}: {counts}. Look into each before you commit it."]

    def without_case(self, file: SuiteFile) -> list[str]:
        """A fault for each line that names this suite, and neither a case nor a check of it."""
        exact = {f"{file.id}::{name}" for name in (*(case.name for case in file.suite.cases), *file.checks)}
        longer = tuple(f"{file.id}::{name}{mark}" for name in file.checks for mark in ("[", "::"))
        return [
            f"{shown(self.path)} names {case}, and there is no such case. Mend or remove that line."
            for case in self._table.by_case
            if self.path and case.partition("::")[0] == file.id and case not in exact and not case.startswith(longer)
        ]

    def strays(self, files: Iterable[SuiteFile]) -> list[str]:
        return list(dict.fromkeys(fault for file in files for fault in self.without_case(file)))

    def without_file(self, results: Sequence[Result]) -> list[str]:
        """Only a warning, since a suite that somebody else owns can be anywhere."""
        if self.path is None:
            return []
        seen = {CONFORMANCE, *(result.case.partition("::")[0] for result in results)}
        named = {case.partition("::")[0] for case in self._table.by_case}
        return [
            f"{shown(self.path)} names {name}, which did not run and was not found. Is it misspelt, or gone?"
            for name in sorted(named - seen)
            if not (os.path.exists(name) or os.path.exists(self.path.parent / name))
        ]

    def _overruled(self, suite: Expected, entry: Entry | None, run: Run) -> Expected:
        if entry is None and not run.test.id.startswith(f"{CONFORMANCE}::"):  # which has no Known(...) to edit
            return suite
        flags = ("" if self.path else f"{self._prefix}expectations FILE ") + f"{self._prefix}update-expectations"
        expected = replace(suite, advice=f"If that is as it should be, record it with {flags}.")
        if entry and self.path:
            known = () if entry.passes else (entry.known,)
            return replace(expected, known=known, flags=(f"--expectations={shown(self.path)}",))
        return expected

    def _recording(self, run: Run, suite: Expected) -> Expected | None:
        """What was said of exactly this target goes. An entry comes only if what is left does not fit the run."""
        target, case = target_fields(run.setting), run.test.id
        wider = [entry for entry in self._table.by_case.get(case, ()) if not entry.is_only_for(target)]
        left = self._overruled(suite, Expectations(wider).deciding(case, run.setting), run)
        if not _is_unexpected(run, left):
            return replace(left, recorded={"target": target, "entry": None})
        fields: dict[str, Any] = {**target, **({"outcome": "ok"} if run.right else fields_for(run.seen))}
        fields |= {"rate": run.seen.rate} if run.seen.rate else {}
        with suppress(BadInput):  # as for a refusal without a word, which any other refusal would pass for
            entry = entry_from({**fields, "cases": []})
            return replace(self._overruled(suite, entry, run), recorded={"target": target, "entry": fields})
        return None


def _configured() -> Path | None:
    settings = config.section("expectations")
    if not isinstance(file := settings.get("file", ""), str):
        raise BadInput(f"tool.opgold.expectations.file takes a path in quotes, not {file!r}.")
    return Path(settings["root"], file) if file else None


def _is_unexpected(run: Run, expected: Expected) -> bool:
    return judge(run, expected).verdict in (Verdict.FIXED, Verdict.CHANGED, Verdict.REGRESSED)
