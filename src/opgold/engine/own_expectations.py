"""A user's expectations file in a run: it overrules the suites' verdicts, and can be brought up to date."""

import os
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opgold import config
from opgold.engine.core import hold_against
from opgold.engine.results import Result
from opgold.engine.suite_files import CONFORMANCE, SuiteFile, check_devices, shown
from opgold.errors import BadInput
from opgold.files import explained, locked, read_text, write_atomically
from opgold.suite.expectations import Entry, Expectations, entry_from, target_fields
from opgold.suite.expectations_draft import Draft
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Setting
from opgold.suite.verdicts import gist

# Keys of a result's details. They carry a change from an xdist worker to the one process that writes the file.
_SUITE_VERDICT, _UPDATED = "suite_verdict", "expectation_updated"


class OwnExpectations:
    def __init__(self, path: Path | None, *, update: bool = False) -> None:
        """With no path, the project's settings may name one. With none at all, it changes no verdict."""
        self.path, self.update = path.absolute() if path else _configured(), update
        self._table = Expectations()
        if self.path is None:
            if update:
                raise BadInput("There is no expectations file to update. Name one with --expectations FILE.")
        elif self.path.exists():
            self._table = Expectations.read(self.path)
            check_devices(self.path, [entry.known for entry in self._table.entries])
        elif not update:
            raise BadInput(f"{shown(self.path)} does not exist. Check the path, or add --update-expectations.")

    def hold(self, result: Result) -> None:
        """Give the final verdict, where the suite has given its own. An error or a skip is never touched."""
        if not result.ran:
            return
        suite_verdict = result.verdict
        if entry := self._table.deciding(result.case, _setting(result)):
            result.details[_SUITE_VERDICT] = suite_verdict
            _judge(result, entry, suite_verdict)
        if result.verdict.green:
            result.advice = ""
        elif self.update and _can_record(result):
            result.details |= {_SUITE_VERDICT: suite_verdict, _UPDATED: True}
            result.verdict, result.advice = Verdict.PASS if _is_right(suite_verdict) else Verdict.KNOWN, ""
        elif self.update:
            result.advice = "It was not recorded, since no entry could tell it from another failure."
        elif entry or result.case.startswith(f"{CONFORMANCE}::"):  # there is no Known(...) to edit
            flags = "--update-expectations" if self.path else "--expectations FILE --update-expectations"
            result.advice = f"If that is as it should be, record it with {flags}."
        if self.path and result.rerun.startswith("opgold check") and entry:
            result.rerun += " " + shlex.join(["--expectations", shown(self.path)])

    def save(self, results: Sequence[Result]) -> list[str]:
        """Write what an updating run has seen, and say so. The file is read afresh: other runs may share it."""
        if not (self.update and self.path):
            return []
        changed = sorted((each for each in results if each.details.get(_UPDATED)), key=lambda each: each.case)
        path = self.path.resolve()  # a link stays a link
        with locked(str(path)):
            if not changed and path.exists():
                return [f"{shown(self.path)} needed no change."]
            draft = Draft(read_text(path) if path.exists() else "", self.path)
            for result in changed:
                _record(draft, result)
            with explained("read", path):
                newline = "\r\n" if path.exists() and b"\r" in path.read_bytes() else "\n"
            write_atomically(path, draft.text().replace("\n", newline))
        failing = sum(result.verdict == Verdict.KNOWN for result in changed)
        counts = f"{failing} now expected to fail, {len(changed) - failing} to pass"
        return [f"Updated {shown(self.path)}: {counts}. Look into each before you commit it."]

    def without_case(self, file: SuiteFile) -> list[str]:
        """A fault for each line that names this suite, and neither a case nor a check of it."""
        exact = {f"{file.id}::{name}" for name in (*(case.name for case in file.suite.cases), *file.checks())}
        longer = tuple(f"{file.id}::{name}{mark}" for name in file.checks() for mark in ("[", "::"))
        return [
            f"{shown(self.path)} names {case}, and there is no such case. Mend or remove that line."
            for case in self._table.by_case
            if self.path and case.partition("::")[0] == file.id and case not in exact and not case.startswith(longer)
        ]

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


def _configured() -> Path | None:
    settings = config.section("expectations")
    if not isinstance(file := settings.get("file", ""), str):
        raise BadInput(f"tool.opgold.expectations.file takes a path in quotes, not {file!r}.")
    return Path(settings["root"], file) if file else None


def _setting(result: Result) -> Setting:
    runtime, _, variant = result.runtime.partition(":")
    kind, found = result.device.partition(":")[0], result.environment
    device = "host" if kind in ("linux", "macos") else kind
    return Setting(runtime, variant, result.version or "", device, found["system"], found["arch"], found["hardware"])


def _is_right(suite_verdict: Verdict) -> bool:
    return suite_verdict in (Verdict.PASS, Verdict.FIXED)


def _judge(result: Result, entry: Entry, suite_verdict: Verdict) -> None:
    hold_against(result, _is_right(suite_verdict), [] if entry.passes else [entry.known], _setting(result))


def _fields(result: Result, right: bool) -> dict[str, str]:
    """Those of the entry that says what happened."""
    fields = {**target_fields(_setting(result)), "outcome": str(Outcome.OK if right else result.outcome)}
    if right:
        return fields
    fields["stage"] = result.stage
    if result.outcome == Outcome.REFUSED:
        fields["message"] = gist(result.message)
    return fields | ({"signal": result.signal} if result.signal else {})


def _can_record(result: Result) -> bool:
    """Not so a refusal without a word, which any other refusal would pass for."""
    with suppress(BadInput):
        return bool(entry_from({**_fields(result, _is_right(result.verdict)), "cases": []}))
    return False


def _record(draft: Draft, result: Result) -> None:
    """Drop what was said of exactly this target. Add an entry only if what is left does not give a green verdict."""
    setting, suite_verdict = _setting(result), Verdict(result.details[_SUITE_VERDICT])
    draft.remove(result.case, lambda entry: entry.is_only_for(setting))
    trial = replace(result, verdict=suite_verdict)
    if wider := draft.about(result.case).deciding(result.case, setting):
        _judge(trial, wider, suite_verdict)
    if not trial.verdict.green:
        draft.add(result.case, _fields(result, _is_right(suite_verdict)))
