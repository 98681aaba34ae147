"""The file for a bug report: the findings, then every command and its answer, with nothing private."""

import json
import os
import platform
import shlex
import tempfile
import textwrap
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from opgold.doctor.privacy import Censor
from opgold.files import explained
from opgold.worker import transcript


class Log:
    """Listens while it is entered. The raw words stay in a private folder, which goes as it is left."""

    def __enter__(self) -> Self:
        with explained("create a folder in", Path(tempfile.gettempdir())):
            self._folder = tempfile.TemporaryDirectory(prefix="opgold-doctor-")
            self._raw = Path(self._folder.name, "transcript.jsonl")
            self._raw.touch()
        os.environ[transcript.VARIABLE] = str(self._raw)
        return self

    def __exit__(self, *_: object) -> None:
        del os.environ[transcript.VARIABLE]
        self._folder.cleanup()

    def heading(self, title: str) -> None:
        self.remark(f"==== {title} ====")

    def remark(self, text: str) -> None:
        transcript.note([], text)

    def failed_commands(self) -> int:
        return sum(entry["failed"] for entry in self._entries())

    def text(self, summary: Sequence[str], private: Callable[[Sequence[str]], Iterable[str]]) -> str:
        """`private` finds what to hide, given all the answers."""
        entries = self._entries()
        answers = list({answer for entry in entries for answer in entry["answers"].values()})
        machine = platform.node().partition(".")[0]
        hide = Censor([*private(answers), *([machine] if machine != "localhost" else [])])
        return "\n\n".join([hide("\n".join(summary)), *(_written(entry, hide) for entry in entries)]) + "\n"

    def _entries(self) -> list[dict[str, Any]]:
        """A worker that was killed as it wrote leaves half a line."""
        entries = []
        for line in self._raw.read_bytes().splitlines():
            try:
                entries.append(json.loads(line))
            except ValueError:
                entries.append({"command": [], "ending": "[an entry was cut off]", "failed": False, "answers": {}})
        return entries


def _written(entry: dict[str, Any], hide: Censor) -> str:
    if not entry["command"]:
        return hide(entry["ending"])
    lines = [f"$ {shlex.join(map(hide, entry['command']))}", f"  {hide(entry['ending'])}"]
    for name, answer in entry["answers"].items():
        lines += [f"  {name}:", textwrap.indent(hide(answer).replace("\r\n", "\n").rstrip(), "    ")]
    return "\n".join(lines)
