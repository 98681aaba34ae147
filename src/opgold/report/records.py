"""Reads results files, losing no more than the lines that are damaged."""

import codecs
import io
import json
import marshal
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import NoneType
from typing import Any, get_args, get_origin, get_type_hints

from opgold.engine.results import Result
from opgold.engine.results_file import FORMAT, is_record
from opgold.engine.timing import cost_of
from opgold.errors import BadInput
from opgold.files import explained
from opgold.suite.failure import Failure
from opgold.suite.mismatch import Mismatch
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.placement import describe as describe_placement

Warn = Callable[[str], None]

_HOSTS = ("host", "linux", "macos")
_SYSTEM_NAMES = {"darwin": "macos", "aarch64": "arm64"}
_OUTCOMES, _VERDICTS = ({word.value: word.value for word in words} for words in (Outcome, Verdict))
_OPTIONAL = {name: get_args(hint)[0] for name, hint in get_type_hints(Result).items() if NoneType in get_args(hint)}
_TYPES = {
    **{name: type(value) for name, value in vars(Result("", "", "", "")).items()},
    **{name: get_origin(kind) or kind for name, kind in _OPTIONAL.items()},
    **dict.fromkeys(("outcome", "verdict", "run", "time"), str),
    "harness": dict,
    "planned": int,
    "faults": list,
}
_NUMBERS = ("ratio", "low", "high", "rounds")
_DECODER = json.JSONDecoder(parse_constant=lambda _: None)


@dataclass(slots=True)
class Record:
    """The parts of a line that are needed of every result. The rest is parsed again for the few that are shown."""

    case: str
    runtime: str
    version: str
    device: str
    place: str  # the device, told apart from others of its name: every machine calls itself "host"
    stage: str
    outcome: str
    verdict: str
    signal: str
    message: str
    mismatches: tuple[Mismatch, ...]
    issue: str
    title: str
    fixed_in: str
    tracks_bug: bool
    claim: dict[str, Any] | None
    emulated: bool
    placement_only: bool
    predicted: bool
    disagreement: str
    observed: bool
    predates: bool
    max_error: float | None
    has_accuracy: bool
    placement: str
    fallback_nodes: int | None  # None where no accelerator was asked for
    division: str  # as much of the placement as makes a change; fusions alter the accelerator's count of nodes
    timing: list[dict[str, Any]]
    load_s: float | None
    first_run_s: float | None
    peak_memory_mb: float | None
    operators: tuple[str, ...] | None  # of a conformance case
    coverage: str  # its row and column in the coverage table, if it has one
    side: str  # in the results of `opgold compare`
    hardware: str
    rerun: str
    run: str
    planned: int | None  # None in records from before runs said so
    faults: tuple[str, ...]  # of its whole run
    time: str
    file: str
    line: str

    @property
    def ran(self) -> bool:
        return self.verdict not in ("skipped", "error") and not self.placement_only

    @property
    def right(self) -> bool:
        return self.verdict in ("pass", "fixed")

    @property
    def build(self) -> str:
        return f"{self.runtime} {self.version}".strip()

    @property
    def target(self) -> str:
        return f"{self.build} on {self.place}" + (", emulated" if self.emulated else "")

    @property
    def failure(self) -> Failure:
        return Failure.of(self.outcome, self.stage, self.message, self.signal, self.mismatches)

    def result(self) -> Result:
        return Result.from_record({"version": None, **_fields(self.line)})


@dataclass
class Reading:
    records: list[Record] = field(default_factory=list)
    blank: list[Path] = field(default_factory=list)  # files of runs that ended before their first whole record


def find_files(paths: Iterable[Path], warn: Warn) -> list[Path]:
    """A folder stands for every .jsonl file under it."""
    files: dict[Path, Path] = {}
    for path in paths:
        with explained("read", path):
            found = sorted(each for each in path.rglob("*.jsonl") if each.is_file()) if path.is_dir() else [path]
        if not found:
            warn(f"{path} holds no .jsonl file.")
        for file in found:
            if file.resolve() in files:
                warn(f"{file} is given twice, and is read once.")
            files.setdefault(file.resolve(), file)
    return list(files.values())


def read_records(files: Iterable[Path], warn: Warn) -> Reading:
    reading, seen = Reading(), set[str]()
    for file in files:
        _read_file(file, reading, seen, warn)
    # A result that never reached its runtime has no facts about the device, but others of its run do.
    places = {(each.run, each.device): each.place for each in reading.records if each.place}
    for record in reading.records:
        record.place = record.place or places.get((record.run, record.device), record.device)
    return reading


def _read_file(path: Path, reading: Reading, seen: set[str], warn: Warn) -> None:
    damaged, repeated, number, name, line = [], 0, 0, str(path), ""
    for number, line in _lines(path):
        if line in seen:
            repeated += 1
            continue
        try:
            reading.records.append(_record(line, name))
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
            damaged.append(number)
        else:
            seen.add(line)
    if not number or (damaged == [number] == [1] and is_record(line.encode())):
        reading.blank.append(path)
    elif damaged == [number]:
        warn(f"{path}: its last line, {number}, is cut short or is no result, and is left out.")
    elif damaged:
        warn(f"{path}: left out {len(damaged)} of its lines as damaged or no results, first line {damaged[0]}.")
    if repeated:
        warn(f"{path}: {repeated} of its records are duplicates of some already read, and are counted once.")


def _lines(path: Path) -> Iterator[tuple[int, str]]:
    with explained("read", path), path.open("rb") as file:
        wide = file.peek(2)[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
        # A file can be cut in the middle of a character, so a bad byte is no reason to refuse the rest.
        with io.TextIOWrapper(file, "utf-16" if wide else "utf-8-sig", errors="replace") as text:
            yield from ((number, line.strip()) for number, line in enumerate(text, 1) if not line.isspace())


def _fields(line: str) -> dict[str, Any]:
    fields: dict[str, Any] = _DECODER.decode(line)
    if "\\ud" in line:  # half a surrogate pair, from a file name that is not UTF-8, cannot be written out
        fields = json.loads(json.dumps(fields, ensure_ascii=False).encode(errors="replace"))
    return {name: value for name, value in fields.items() if value is not None} if None in fields.values() else fields


def _record(line: str, file: str) -> Record:
    fields = _fields(line)
    if fields["format"] > FORMAT:
        raise BadInput(f"{file} has format {fields['format']}; this opgold reads up to {FORMAT}. Upgrade opgold.")
    _check_types(tuple(fields), tuple(map(type, fields.values())))
    get = fields.get
    tags, environment, measures = get("tags", {}), get("environment", {}), get("measures", {})
    placement, details = get("placement"), get("details", {})
    fallback_nodes, division = _division(placement) if placement and placement.get("accelerator") else (None, "")
    return Record(
        case=fields["case"],
        runtime=fields["runtime"],
        version=get("version", ""),
        device=fields["device"],
        place=_place(fields["device"], environment, get("harness", {})),
        stage=get("stage", ""),
        outcome=_OUTCOMES[fields["outcome"]],
        verdict=_VERDICTS[fields["verdict"]],
        signal=get("signal", ""),
        message=get("message", ""),
        mismatches=tuple(map(_mismatch, fields["mismatches"])) if "mismatches" in fields else (),
        issue=get("issue", ""),
        title=get("title", ""),
        fixed_in=get("fixed_in", ""),
        tracks_bug=get("tracks_bug", False),
        claim=_claim(marshal.dumps(fields["claim"], 0)) if "claim" in fields else None,
        emulated=get("emulated", False),
        placement_only=get("placement_only", False) or get("predicted", False),
        predicted=get("predicted", False),
        disagreement=str(details.get("disagreement", "")),
        observed=get("observed", True),
        predates=get("predates", False),
        max_error=_number(get("max_error")),
        has_accuracy="accuracy" in fields,
        placement=describe_placement(placement) if placement else "",
        fallback_nodes=fallback_nodes,
        division=division,
        timing=[_timing(entry) for entry in get("timing", ())],
        load_s=_number(measures.get("load_s")),
        first_run_s=_number(measures.get("first_run_s")),
        peak_memory_mb=_number(measures.get("peak_memory_mb")),
        operators=_operators(tags) if tags.get("conformance") else None,
        coverage=_coverage_cell(tags, details, measures),
        side=str(details.get("side", "")),
        hardware=str(environment.get("hardware", "")),
        rerun=get("rerun", ""),
        run=get("run", file),
        planned=get("planned"),
        faults=tuple(map(str, fields["faults"])) if "faults" in fields else (),
        time=get("time", ""),
        file=file,
        line=line,
    )


@lru_cache(maxsize=1024)
def _check_types(names: tuple[str, ...], types: tuple[type, ...]) -> None:
    for name, found in zip(names, types, strict=True):
        if found is not _TYPES.get(name, found) and name != "max_error":
            raise TypeError(name)


def _mismatch(fields: dict[str, Any]) -> Mismatch:
    return Mismatch.from_record({name: str(value) for name, value in fields.items()})


@lru_cache(maxsize=4096)
def _claim(packed: bytes) -> dict[str, Any]:
    """Packed so as to be a key: records share a few claims. A damaged one must fail here, costing only its line."""
    claim: dict[str, Any] = marshal.loads(packed)
    names = [*claim.get("also_in", ()), *claim.get("holds", ())]
    if {*map(type, claim["parts"].values())} - {int} or {*map(type, names)} - {str}:
        raise TypeError("claim")
    return claim


def _operators(tags: dict[str, Any]) -> tuple[str, ...]:
    named = tags.get("operators")
    return tuple(sorted(set(map(str, named)))) if isinstance(named, list) else ()


def _coverage_cell(tags: dict[str, Any], details: dict[str, Any], measures: dict[str, Any]) -> str:
    """Tags are anybody's to write. Those that do not fit the table keep a result out of it, and of nothing else."""
    if "dtype" not in tags or not ("operator" in tags or "network" in tags):
        return ""
    reported = tags.get("reported_s", [])
    fits = (
        isinstance(tags.get("kernel", ""), str)
        and isinstance(tags.get("reported_in", ""), str)
        and isinstance(tags.get("samples", 0), int)
        and isinstance(reported, list)
        and (not reported or all(isinstance(seconds, int | float | None) for seconds in reported))
        and isinstance(details.get("operators", {}), dict)
        and isinstance(tags.get("causes", {}), dict)
        and isinstance(measures.get("first_run_s", 0), int | float)
    )
    return f"{tags.get('operator')} {tags.get('network')} {tags['dtype']}" if fits else ""


def _number(value: Any) -> float | None:
    return None if value is None else float(value)


def _timing(entry: dict[str, Any]) -> dict[str, Any]:
    if "ratio" not in entry:
        return {"conclusion": "not timed", "reason": str(entry["reason"])}
    cost = cost_of(entry)
    names = (*_NUMBERS, cost.field, f"against_{cost.field}", *entry.keys() & {"floor"})
    numbers = {name: float(entry[name]) for name in names}
    words = {"of": cost.value, **{name: str(entry[name]) for name in ("against", "conclusion")}}
    return {**numbers, **words, "rounds": int(entry["rounds"]), "limit": _number(entry.get("limit"))}


def _division(placement: dict[str, Any]) -> tuple[int, str]:
    others = dict(placement["providers"])
    taken = others.pop(placement["accelerator"], {})
    nodes = sum(share["nodes"] for share in others.values())
    operators = sorted(operator for share in others.values() for operator in share.get("operators", ()))
    return nodes, f"{bool(taken.get('nodes'))} {taken.get('partitions') or 0} {nodes} {operators}"


def _place(device: str, environment: dict[str, Any], harness: dict[str, Any]) -> str:
    if device in _HOSTS:
        named = [environment["system"], environment["arch"]] if "arch" in environment else []
        words = named or harness.get("system", "").lower().split()
        return f"host ({' '.join(_SYSTEM_NAMES.get(word, word) for word in words)})" if words else ""
    hardware = environment.get("hardware")
    if not hardware:
        return ""
    level = f", API {environment['api_level']}" if "api_level" in environment else ""
    return device if hardware.endswith("(qemu)") else f"{device} ({hardware}{level})"
