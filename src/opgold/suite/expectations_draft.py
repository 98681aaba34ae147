"""Changes an expectations file so that its comments, order and layout stay as their author left them."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.suite.expectations import FORMAT, Entry, Expectations, entry_from


@dataclass
class _Block:
    entry: Entry
    table: Any  # tomlkit's
    cases: set[str]  # those that it is to have
    is_new: bool = False


class Draft:
    def __init__(self, text: str, path: Path) -> None:
        import tomlkit  # only a run that edits pays for the import

        self._path, entries = path, Expectations.parse(text, path).entries
        document = tomlkit.parse(text + "\n" if text and not text.endswith("\n") else text)
        tables = document.pop("expect") if entries else tomlkit.aot()
        if not isinstance(tables, tomlkit.items.AoT):
            raise self._unusual()
        self._head = document.as_string() + ("" if document else f"format = {FORMAT}\n")
        self._blocks = [_Block(entry, table, set(entry.cases)) for entry, table in zip(entries, tables, strict=True)]

    def about(self, case: str) -> Expectations:
        """What the draft now says about one case."""
        return Expectations([replace(block.entry, cases=(case,)) for block in self._blocks if case in block.cases])

    def remove(self, case: str, chosen: Callable[[Entry], bool]) -> None:
        for block in self._blocks:
            if case in block.cases and chosen(block.entry):
                block.cases.remove(case)

    def add(self, case: str, fields: Mapping[str, str | float | Sequence[str]]) -> None:
        """Put the case in the entry that has these fields, or in a new one."""
        table = {key: value if isinstance(value, str | int | float) else list(value) for key, value in fields.items()}
        new = entry_from({**table, "cases": []})
        for block in self._blocks:
            # One with a `why` never matches: nobody has said that this case has the same cause.
            if (block.entry.known, block.entry.passes) == (new.known, new.passes):
                block.cases.add(case)
                return
        self._blocks.append(_Block(new, _new_table(table), {case}, is_new=True))

    def text(self) -> str:
        """Read back before it is given out, so that no layout can make an edit say something else."""
        text = (self._head + "".join(map(_written, self._blocks))).rstrip("\n") + "\n"
        meant = [(block.entry.known, block.cases) for block in self._blocks if block.cases]
        try:
            entries = Expectations.parse(text, self._path).entries
        except BadInput:
            raise self._unusual() from None
        if [(entry.known, set(entry.cases)) for entry in entries if entry.cases] != meant:
            raise self._unusual()
        return text

    def _unusual(self) -> BadInput:
        return BadInput(f"Cannot update {self._path} as it is laid out. Write each entry as an [[expect]] table.")


def _new_table(fields: Mapping[str, Any]) -> Any:
    import tomlkit

    lines = "".join(f"{key} = {_quoted(value)}\n" for key, value in fields.items())
    table = tomlkit.parse(f"[[expect]]\n{lines}cases = []\n").pop("expect")[0]
    table.trivia.indent = "\n"
    return table


def _written(block: _Block) -> str:
    """A case or a whole entry that goes leaves its comments behind."""
    import tomlkit

    table, listed = block.table, block.table["cases"]
    if not block.cases and (listed or block.is_new):
        return "".join(f"{comment}\n" for comment in _comments(table))
    if block.cases != set(listed):
        lines = _lines(listed) + [(case, "") for case in sorted(block.cases.difference(listed))]
        kept = (f"{_quoted(case)},  {note}".strip() if case in block.cases else note for case, note in lines)
        table["cases"] = tomlkit.array("[\n" + "".join(f"    {line}\n" for line in kept if line) + "]")
    header = table.trivia  # tomlkit itself would spell every header as the first one
    return f"{header.indent}[[{table.display_name}]]{header.comment_ws}{header.comment}\n{table.as_string()}"


def _lines(array: Any) -> list[tuple[str | None, str]]:
    """Each case with the comment beside it, and each comment that stands alone. tomlkit has no public way to them."""
    return [
        (group.value if isinstance(group.value, str) else None, group.comment.trivia.comment if group.comment else "")
        for group in array._value
    ]


def _comments(table: Any) -> list[str]:
    found = [table.trivia.comment]
    for _, item in table.value.body:
        if isinstance(item, list):
            found += [comment for _, comment in _lines(item)]
        if item.as_string().strip():  # blank lines have no trivia
            found.append(item.trivia.comment)
    return [comment for comment in found if comment]


def _quoted(value: Any) -> str:
    """tomlkit would write ESC, as in a runtime's coloured message, in TOML 1.1's way, which tomllib cannot read."""
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
