"""Notes each command and its answer while `opgold doctor` listens, in the host and in its workers alike."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from itertools import groupby

from opgold.worker.job import Report

VARIABLE = "_OPGOLD_TRANSCRIPT"  # names the file that takes a line of JSON for each command


def note(command: Sequence[object], ending: str, *, failed: bool = False, **answers: str | bytes) -> None:
    """`failed` marks an attempt that went wrong, and that its caller may make again."""
    if path := os.environ.get(VARIABLE):
        texts = {name: _text(answer) for name, answer in answers.items() if answer}
        entry = {"command": list(map(str, command)), "ending": ending, "failed": failed, "answers": texts}
        with open(path, "ab", buffering=0) as file:  # in one write, as several processes append
            file.write(json.dumps(entry).encode() + b"\n")


def note_report(request: Sequence[object], report: Report) -> None:
    if VARIABLE in os.environ:
        facts = {name: value for name in ("details", "placement", "measures") if (value := getattr(report, name))}
        told = json.dumps(facts, default=str, ensure_ascii=False) if facts else ""
        note(request, f"{report.status} in {report.stage}", message=report.message, report=told, log=report.log)


def _text(answer: str | bytes) -> str:
    text = answer if isinstance(answer, str) else answer.decode(errors="replace")
    runs = ((is_data, "\n".join(lines)) for is_data, lines in groupby(text.split("\n"), _is_data))
    return "\n".join(f"[{len(run)} characters of data]" if is_data else run for is_data, run in runs)


def _is_data(line: str) -> bool:
    """Tensors, and the app's copy of its reply in hex, where no search for private names would find one."""
    return "\0" in line or "opgold-echo:" in line
