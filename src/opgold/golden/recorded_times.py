"""What a user has recorded for `Recorded` budgets, in a file for each cost beside a suite's goldens."""

import json
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.files import locked, read_versioned, write_atomically
from opgold.suite.budgets import Cost

FORMAT = 1
_KEY = ("case", "runtime", "hardware")


class RecordedTimes:
    def __init__(self, folder: Path, cost: Cost = Cost.INFERENCE) -> None:
        self.path = folder / ("budgets.json" if cost == Cost.INFERENCE else f"budgets-{cost}.json")
        self._field = cost.field

    def find(self, case: str, runtime: str, hardware: str) -> dict[str, Any] | None:
        return self._entries().get((case, runtime, hardware))

    def has_any(self, case: str) -> bool:
        return any(key[0] == case for key in self._entries())

    def record(self, entry: dict[str, Any]) -> None:
        with locked(str(self.path.resolve())):
            entries = {**self._entries(), tuple(entry[name] for name in _KEY): entry}
            document = {"format": FORMAT, "times": [entries[key] for key in sorted(entries)]}
            write_atomically(self.path, json.dumps(document, indent=1) + "\n")

    def _entries(self) -> dict[tuple[str, ...], dict[str, Any]]:
        if not self.path.exists():
            return {}
        try:
            times = read_versioned(self.path, FORMAT)["times"]
            if all(entry[self._field] > 0 for entry in times):
                return {tuple(entry[name] for name in _KEY): entry for entry in times}
        except (KeyError, TypeError):
            pass
        needs = f"{', '.join(_KEY)} and {self._field} above zero"
        raise BadInput(f"{self.path}: each of its times needs {needs}. Mend or delete it.")
