"""Known failures that are kept in a file, apart from their cases. docs/reference/formats.md has the format."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.files import read_text
from opgold.suite.known import Known, Listed, one_or_many
from opgold.suite.outcomes import Outcome
from opgold.suite.target import Requires, Setting, parse_version

FORMAT = 1
_TEXTS = ("runtime", "outcome", "stage", "why")
_TEXTS_OR_LISTS = ("also", "device", "arch", "message", "signal", "mismatch", "cases")
_KEYS = (*_TEXTS, *_TEXTS_OR_LISTS, "sometimes", "rate")


@dataclass(frozen=True, eq=False)
class Entry:
    """One `[[expect]]` table."""

    known: Listed  # if `passes`, this only says where
    passes: bool
    cases: tuple[str, ...]

    def is_only_for(self, own: Mapping[str, str]) -> bool:
        """Whether a run with these `target_fields` sees all that the entry speaks of, and so may change it."""
        known = self.known
        written = ("".join(known.releases.split()), one_or_many(known.device), one_or_many(known.arch))
        return not known.also and written == (own["runtime"], (own["device"],), (own["arch"],))


class Expectations:
    def __init__(self, entries: Sequence[Entry] = ()) -> None:
        self.entries = tuple(entries)
        self.by_case: dict[str, list[Entry]] = {}
        for entry in entries:
            for case in entry.cases:
                self.by_case.setdefault(case, []).append(entry)

    @classmethod
    def read(cls, path: Path) -> "Expectations":
        return cls.parse(read_text(path), path)

    @classmethod
    def parse(cls, text: str, path: Path) -> "Expectations":
        entries = []
        for number, table in enumerate(_tables(text, path), 1):
            try:
                entries.append(entry_from(table))
            except BadInput as error:
                raise BadInput(f"{path}, [[expect]] number {number}: {error}") from None
        return cls(entries)

    def deciding(self, case: str, setting: Setting) -> Entry | None:
        """Of the entries that apply, the one that names the target most closely, and of those the last."""

        def closeness(entry: Entry) -> tuple[bool, int]:
            known = entry.known
            named = ("==" in known.releases) + bool(known.device) + bool(known.arch)
            return entry.is_only_for(target_fields(setting)), named

        applying = [entry for entry in reversed(self.by_case.get(case, ())) if entry.known.applies(setting)]
        return max(applying, key=closeness, default=None)

    def as_known(self, case: str) -> list[Known]:
        """The case's failures, for a suite that keeps its own in a file."""

        def where_it_decides(entry: Entry) -> Requires:
            return Requires("no closer entry", lambda setting: self.deciding(case, setting) is entry)

        entries = self.by_case.get(case, ())
        if len(entries) == 1:
            return [] if entries[0].passes else [entries[0].known]
        return [replace(entry.known, requires=where_it_decides(entry)) for entry in entries if not entry.passes]


def target_fields(setting: Setting) -> dict[str, str]:
    """The fields that name exactly this release, device and architecture."""
    version = parse_version(setting.version)
    runtime = setting.label + (f"=={version.base_version}" if version else "")
    return {"runtime": runtime, "device": setting.device, "arch": setting.arch}


def entry_from(table: dict[str, Any]) -> Entry:
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown_name("key", key, _KEYS)
        if key == "sometimes" and not isinstance(value, bool):
            raise BadInput(f"sometimes takes true or false, not {value!r}.")
        items = value if isinstance(value, list) and key in _TEXTS_OR_LISTS else [value]
        if key not in ("sometimes", "rate") and not all(isinstance(item, str) and item.strip() for item in items):
            raise BadInput(f"{key} takes text in quotes, not {value!r}.")
    for key in ("runtime", "outcome", "cases"):
        if key not in table:
            raise BadInput(f"It has no {key}. Every entry needs runtime, outcome and cases.")
    if not isinstance(table["cases"], list):
        raise BadInput(f'cases takes a list, as in cases = ["{table["cases"]}"].')
    fields = {key: value for key, value in table.items() if key not in ("runtime", "cases")}
    passes = fields["outcome"] == Outcome.OK
    if passes and fields.keys() & {"stage", "message", "signal", "mismatch", "sometimes", "rate"}:
        raise BadInput('outcome = "ok" takes no stage, message, signal, mismatch, sometimes or rate. Remove them.')
    known = Listed(table["runtime"], **(fields | {"outcome": Outcome.WRONG} if passes else fields))
    return Entry(known, passes, tuple(table["cases"]))


def _tables(text: str, path: Path) -> list[dict[str, Any]]:
    try:
        document = tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise BadInput(f"{path} is not valid TOML: {error}. Mend that line.") from None
    if not document:
        return []
    version, tables = document.pop("format", None), document.pop("expect", [])
    if type(version) is not int or version < 1:
        raise BadInput(f"{path} is no expectations file, or lacks its first line: format = {FORMAT}")
    if version > FORMAT:
        raise BadInput(f"{path} has format {version}; this opgold reads up to {FORMAT}. Upgrade opgold.")
    for key in document:
        raise BadInput(f"{path}: {unknown_name('key', key, ('format', 'expect'))}")
    if not isinstance(tables, list) or not all(isinstance(table, dict) for table in tables):
        raise BadInput(f"{path}: start each entry with [[expect]], in double brackets.")
    return tables
