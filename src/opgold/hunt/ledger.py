"""What a hunt has found so far: its hunt.json, its table, and the merging of several."""

import json
import shutil
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from operator import index
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.files import explained, read_versioned, write_atomically
from opgold.hunt.causes import Cause, Symptom

NAME = "hunt.json"
UNEXAMINED = "unexamined"  # the folder of the failures that the hunt ended on
_FORMAT = 1
_REASONS_SHOWN = 3


class Fate(StrEnum):
    """What became of a model, in the table's words."""

    RIGHT = "right"
    FAILED = "showed a cause"
    UNEXAMINED = "failed, but the hunt ended before they were looked into"
    MISSING = "met a missing kernel"
    OLD = "fail on the baseline too"
    PRECISION = "differ only through their own precision"
    PARTNER = "fail through the runtime that ran the converter's model"
    REQUANTISED = "moved within a step, through a pass that is meant to quantise anew"
    UNCHECKED = "ran, but have no right answer"
    INVALID = "were invalid, which is opgold's fault"
    DECLINED = "were left to the CPU by the accelerator"
    UNCONVERTED = "were beyond opgold's own converter"
    UNAVAILABLE = "could not be run"
    ERROR = "met a failure of opgold's own"


_NOT_REACHED = (Fate.INVALID, Fate.DECLINED, Fate.UNCONVERTED, Fate.UNAVAILABLE, Fate.ERROR)
_JUDGED = (Fate.RIGHT, Fate.FAILED, Fate.OLD)


@dataclass
class Ledger:
    target: str
    baseline: str = ""
    seeds: list[int] = field(default_factory=list)
    fates: Counter[str] = field(default_factory=Counter)
    reasons: dict[str, Counter[str]] = field(default_factory=dict)  # for the fates that have any
    causes: list[Cause] = field(default_factory=list)

    def count(self, fate: Fate, reason: str = "") -> None:
        self.fates[fate.name] += 1
        if reason:
            self.reasons.setdefault(fate.name, Counter())[reason] += 1

    @property
    def new(self) -> list[Cause]:
        return [each for each in self.causes if not each.tracked]

    @property
    def reached(self) -> int:
        return self.fates.total() - sum(self.fates[each.name] for each in _NOT_REACHED)

    @property
    def faults(self) -> list[str]:
        """Why it is not green even if it found nothing."""
        judged, errors = sum(self.fates[each.name] for each in _JUDGED), self.fates[Fate.ERROR.name]
        left = self.fates[Fate.UNEXAMINED.name]
        return [
            *[f"{left:,} of the failures may show a new cause. Their models are in {UNEXAMINED}/."] * bool(left),
            *[f"No model was run and checked on {self.target}, so this hunt says nothing."] * (not judged),
            *[f"opgold itself failed on {errors:,} of the models, which may hide a cause."] * bool(errors),
        ]

    def cause_like(self, cause: Cause) -> Cause | None:
        return next((each for each in self.causes if each.same_as(cause)), None)

    def folder_for(self, cause: Cause) -> str:
        return f"{len(self.new) + 1:02}-{cause.title}"

    def save(self, out: Path) -> None:
        record = {"format": _FORMAT, **vars(self), "causes": [asdict(each) for each in self.causes]}
        write_atomically(out / NAME, json.dumps(record, indent=1, default=sorted) + "\n")

    @classmethod
    def load(cls, folder: Path) -> "Ledger":
        if not (folder / NAME).is_file():
            raise BadInput(f"{folder} has no {NAME}. Give a folder that `opgold hunt --out` wrote.")
        record = read_versioned(folder / NAME, _FORMAT)
        try:
            causes = [_cause(**each) for each in record["causes"]]
            reasons = {fate: _counts(each) for fate, each in record["reasons"].items()}
            seeds, fates = [*map(index, record["seeds"])], _counts(record["fates"])
            if unknown := fates.keys() - Fate.__members__:  # its models would go untold
                raise ValueError(min(unknown))
            return cls(str(record["target"]), str(record["baseline"]), seeds, fates, reasons, causes)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise BadInput(f"{folder / NAME} is damaged ({error!r}). Leave it out, or hunt again.") from error

    def table(self) -> list[str]:
        total, tracked = self.fates.total(), [each for each in self.causes if each.tracked]
        seeds = f"seed{'s' * (len(self.seeds) > 1)} {', '.join(map(str, self.seeds))}"
        against = f", against {self.baseline}" * bool(self.baseline)
        lines = [f"{total:,} models ({seeds}{against}), of which {self.reached:,} reached {self.target}:"]
        for fate in (each for each in Fate if self.fates[each.name]):
            lines.append(f"{self.fates[fate.name]:>8,}  {fate}")
            reasons = self.reasons.get(fate.name, Counter()).most_common()
            lines += [f"{count:>14,}  {reason[:150]}" for reason, count in reasons[:_REASONS_SHOWN]]
            if others := reasons[_REASONS_SHOWN:]:
                lines.append(f"{sum(count for _, count in others):>14,}  in other words, which {NAME} lists")
        for title, causes in (("Causes that a suite tracks", tracked), ("New causes", self.new)):
            lines += ["", f"{title}: {len(causes)}", *_rows(causes)]
        return lines


def _counts(record: dict[str, Any]) -> Counter[str]:
    return Counter({name: index(count) for name, count in record.items()})


def _cause(symptom: dict[str, Any], passes: list[str], operators: list[str], **rest: Any) -> Cause:
    sets: dict[str, Any] = {name: frozenset(symptom[name]) for name in ("operators", "has", "needs")}
    cause = Cause(Symptom(**(symptom | sets)), tuple(passes), tuple(operators), **rest)
    cause.models = index(cause.models)
    if Path(cause.folder).name != cause.folder or cause.folder == "..":
        raise ValueError(cause.folder)
    return cause


def _rows(causes: Sequence[Cause]) -> list[str]:
    lines = [f"{'Models':>8}  {'Outcome':<8} {'Guilty pass':<32} Operators"] if causes else []
    for each in causes:
        guilty = " and ".join(each.passes) or "-"
        lines.append(f"{each.models:>8,}  {each.symptom.outcome:<8} {guilty:<32} {', '.join(each.operators)}")
        witness = f" (right on {each.right_on})" * bool(each.right_on)
        needs = [f"It needs: {', '.join(sorted(each.symptom.needs))}"] * bool(each.symptom.needs)
        needs += [f"It resembles {each.resembles}"] * bool(each.resembles)
        details = [each.tracked] if each.tracked else [each.message[:150], *needs, each.folder + witness, *each.notes]
        lines += [f"{'':<10}{line}" for line in details]
    return lines


def merge(folders: Sequence[Path], out: Path) -> Ledger:
    """Each cause once, with the folder of the first hunt that has it."""
    ledgers = [Ledger.load(each) for each in folders]
    if len(kinds := {(each.target, each.baseline) for each in ledgers}) > 1:
        told = "; ".join(sorted(" against ".join(filter(None, each)) for each in kinds))
        raise BadInput(f"These hunts are of different targets ({told}). Merge only those of one.")
    merged = Ledger(ledgers[0].target, ledgers[0].baseline, [seed for each in ledgers for seed in each.seeds])
    if len(set(merged.seeds)) < len(merged.seeds):
        raise BadInput("Two of these hunts share a seed, and so their models. Leave one out.")
    for folder, ledger in zip(folders, ledgers, strict=True):
        merged.fates += ledger.fates
        for fate, reasons in ledger.reasons.items():
            merged.reasons.setdefault(fate, Counter()).update(reasons)
        if ledger.fates[Fate.UNEXAMINED.name]:
            with explained("copy", folder / UNEXAMINED):
                shutil.copytree(folder / UNEXAMINED, out / UNEXAMINED, dirs_exist_ok=True)
        for cause in ledger.causes:
            if known := merged.cause_like(cause):
                known.models += cause.models
                continue
            kept = replace(cause, folder=cause.folder and merged.folder_for(cause))
            if cause.folder:
                with explained("copy", folder / cause.folder):
                    shutil.copytree(folder / cause.folder, out / kept.folder)
            merged.causes.append(kept)
    merged.save(out)
    return merged
