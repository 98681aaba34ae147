"""What `opgold accuracy` prints."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from opgold import summary
from opgold.engine.results import Result
from opgold.golden.fidelity import WORDS, in_words
from opgold.suite.case import Tolerance
from opgold.suite.outcomes import Outcome

_MOST_LAYERS = 12  # those that add the most. The results have them all.


def describe(result: Result, limits: Tolerance, *, all_layers: bool = False) -> str:
    """The verdict comes after the figures, and the cure last."""
    if not (record := result.accuracy):
        return summary.brief(result)
    count = record["samples"]
    head = f"{result.case} against {record['original']}, on {count} sample{'s' * (count != 1)}"
    parts = [
        [head],
        _outputs(record["outputs"]),
        _layers(record, len(record["layers"]) if all_layers else _MOST_LAYERS),
        [_size(record), *map(_speed, result.timing), _limits(record["outputs"], limits)],
        [summary.brief(replace(result, timing=[]))],
        _culprit(record, harmful=result.outcome == Outcome.WRONG),
    ]
    return "\n\n".join("\n".join(lines) for lines in parts if lines)


def _outputs(outputs: Mapping[str, Mapping[str, Any]]) -> list[str]:
    def row(name: str, each: Mapping[str, Any]) -> list[str]:
        worst = each.get("worst_sample", "")
        if each.get("worst_sqnr_db") is not None:
            worst += f" ({_db(each['worst_sqnr_db'])})"
        forms = {"cosine": ".5f", "max_error": ".3g", "top1": ".3f", "top5": ".3f"}
        figures = ("-" if each.get(key) is None else format(each[key], form) for key, form in forms.items())
        return [name, _db(each["sqnr_db"]), *figures, worst]

    head = ["output", "SQNR", "cosine", "max error", "top-1", "top-5", "worst sample"]
    return _table([head, *(row(*each) for each in outputs.items())], left=(0, 6)) if outputs else []


def _layers(record: Mapping[str, Any], most: int) -> list[str]:
    layers = record["layers"]
    ranked = sorted(
        layers, key=lambda each: each["sqnr_db"] if each["alone_sqnr_db"] is None else each["alone_sqnr_db"]
    )
    blamed = [each for each in ranked if each["name"] == record["culprit"]][:1]
    shown = {id(each) for each in [*blamed, *(each for each in ranked if each not in blamed)][:most]}
    words = "<- adds the most" if blamed == ranked[:1] else "<- adds the most to the outputs that matter"
    mark = {id(each): words for each in blamed}
    rows = [
        [each["name"], each["operator"], _db(each["sqnr_db"]), _db(each["alone_sqnr_db"]), mark.get(id(each), "")]
        for each in layers
        if id(each) in shown
    ]
    rest = [f"and {len(layers) - most} more, adding less, which --all-layers shows"] if layers[most:] else []
    return [*_table([["layer", "operator", "so far", "alone", ""], *rows], left=(0, 1, 4)), *rest] if rows else []


def _size(record: Mapping[str, Any]) -> str:
    before, after = record["original_bytes"], record["shipped_bytes"]
    unit, size = ("MB", 1e6) if before >= 1e6 else ("kB", 1e3)
    return f"size:   {before / size:.1f} {unit} -> {after / size:.1f} {unit} on disk ({after / before:.0%})"


def _speed(entry: Mapping[str, Any]) -> str:
    if "ratio" not in entry:
        return f"speed:  not timed: {entry['reason']}"
    interval = f"{1 / entry['ratio']:.3g}× ({1 / entry['high']:.3g} to {1 / entry['low']:.3g})"
    times = f"{entry['against_ms']:.3g} ms -> {entry['ms']:.3g} ms on one thread"
    return f"speed:  {times}, a speed-up of {interval} over {entry['against']}"


def _limits(outputs: Mapping[str, Mapping[str, Any]], stated: Tolerance) -> str:
    names: dict[str, list[str]] = {}
    for name, each in outputs.items():
        limits = (f"{WORDS[key]} >= {value:g}{' dB' * (key == 'sqnr_db')}" for key, value in each["limits"].items())
        names.setdefault(" and ".join(limits) or "its shape alone", []).append(name)
    said = "; ".join(words + (f" for {', '.join(held)}" if len(names) > 1 else "") for words, held in names.items())
    plain = ". These catch only what is plainly broken: set --min-sqnr or --min-top1." * (not stated.limits_accuracy)
    return f"limits: {said or 'none'}, and no NaN or infinity out of place{plain}"


def _culprit(record: Mapping[str, Any], *, harmful: bool) -> list[str]:
    if not record["culprit"]:
        return []
    found = f"{record['culprit']}: {record['cause']}: {record['why']}."
    lead = (f"culprit: {found}", "cure:") if harmful else (f"most error: {found}", "to lose less:")
    return [*lead, record["cure"]]


def _db(value: float | None) -> str:
    return "-" if value is None else in_words("sqnr_db", value)


def _table(rows: Sequence[Sequence[str]], left: Sequence[int]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    aligned = (
        (cell.ljust(widths[at]) if at in left else cell.rjust(widths[at]) for at, cell in enumerate(row))
        for row in rows
    )
    return ["  ".join(cells).rstrip() for cells in aligned]
