"""What came of one case on one target. docs/reference/formats.md describes each field."""

import json
from dataclasses import dataclass, field, fields
from typing import Any

from opgold.suite.mismatch import Mismatch
from opgold.suite.outcomes import Observation, Outcome, Verdict
from opgold.worker.job import Tensors

_ALWAYS = ("case", "runtime", "version", "device", "stage", "outcome", "verdict", "message")


@dataclass(repr=False)  # not frozen: test functions written for 0.1.0 may assign to its fields
class Result:
    """The fields of a record in a results file, and `outputs`, the runtime's own arrays by name.

    Each of its `mismatches` has `output`, `kind`, `cause` and `text`. `record()` gives it as JSON data.
    """

    case: str
    runtime: str
    version: str | None
    device: str
    stage: str = "load"
    outcome: Outcome = Outcome.ERROR
    verdict: Verdict = Verdict.ERROR
    message: str = ""
    signal: str | None = None
    advice: str = ""
    notes: list[str] = field(default_factory=list)
    issue: str | None = None
    title: str = ""
    fixed_in: str | None = None
    tracks_bug: bool = False
    claim: dict[str, Any] | None = None
    contested: str | None = None
    observed: bool = True
    emulated: bool = False
    ran_on: dict[str, str] | None = None
    placement_only: bool = False
    predicted: bool = False
    predates: bool = False
    bad_input: bool = False
    golden: str | None = None
    max_error: float | None = None
    mismatches: list[Mismatch] = field(default_factory=list)
    runs: dict[str, int] = field(default_factory=dict)
    accuracy: dict[str, Any] | None = None
    placement: dict[str, Any] | None = None
    timing: list[dict[str, Any]] = field(default_factory=list)
    measures: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)
    tags: dict[str, Any] = field(default_factory=dict)
    environment: dict[str, Any] = field(default_factory=dict)
    log: str = ""
    rerun: str = ""
    # For the caller alone, and never written.
    outputs: Tensors = field(default_factory=dict, repr=False, metadata={"written": False})
    samples: list[float] = field(default_factory=list, repr=False, metadata={"written": False})

    @property
    def seen(self) -> Observation:
        return Observation(self.outcome, self.stage, self.message, self.signal, tuple(self.mismatches))

    @property
    def ran(self) -> bool:
        return self.verdict not in (Verdict.SKIPPED, Verdict.ERROR) and not self.placement_only

    @property
    def target(self) -> str:
        """For people: "onnxruntime 1.32.0 on ipad"."""
        target = describe_target(self.runtime, self.version, self.device, emulated=self.emulated)
        return f"{target} (predicted)" if self.predicted else target

    def __repr__(self) -> str:
        message = f": {self.message[:200]}" if self.message else ""
        return f"<Result {self.case} on {self.target}: {self.outcome} ({self.verdict}){message}>"

    def record(self) -> dict[str, Any]:
        """Plain JSON data. A field at its default value is left out, unless the format promises it."""
        values = {name: getattr(self, name) for name in _WRITTEN}
        kept = {name: value for name, value in values.items() if name in _ALWAYS or value != getattr(_BLANK, name)}
        record: dict[str, Any] = json.loads(json.dumps(kept, default=_plain), parse_constant=lambda _: None)
        return record

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Result":
        typed: dict[str, Any] = {
            "outcome": Outcome(record["outcome"]),
            "verdict": Verdict(record["verdict"]),
            "mismatches": [Mismatch.from_record(each) for each in record.get("mismatches", ())],
        }
        return cls(**{name: record[name] for name in _WRITTEN if name in record} | typed)


def describe_target(runtime: str, version: str | None, device: str, *, emulated: bool) -> str:
    where = "" if device == "host" else f" on {device}"
    name, plus, runner = runtime.partition("+")
    route = f"{name} {version or ''}".strip() + (plus and f" + {runner}")
    return route + where + (" (emulated)" if emulated and "emulated" not in runtime else "")


_WRITTEN = [each.name for each in fields(Result) if each.metadata.get("written", True)]
_BLANK = Result("", "", None, "")


def _plain(value: Any) -> Any:
    if isinstance(value, Mismatch):
        return value.record()
    return value.tolist() if hasattr(value, "tolist") else str(value)
