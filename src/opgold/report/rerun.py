"""A record's command, made to run the release that the record is about. Earlier records left the release out."""

import re
import shlex

from opgold.errors import OpgoldError
from opgold.report.records import Record
from opgold.spec import find_spec

_FLAGS = ("--runtime", "--opgold-runtime")
_RELEASE = re.compile(r"\d+(\.\d+)*")  # a build from source is on no index


def rerun_command(record: Record) -> str:
    label = re.escape(record.runtime)
    if not (_RELEASE.fullmatch(record.version) and re.search(rf"runtime {label}( |$)", record.rerun)):
        return record.rerun
    if not _can_be_fetched(record.runtime):
        return record.rerun
    try:
        words = shlex.split(record.rerun)
    except ValueError:
        return record.rerun
    pinned = f"{record.runtime}=={record.version}"
    words = [
        pinned if flag in _FLAGS and word == record.runtime else word
        for flag, word in zip(["", *words], words, strict=False)
    ]
    if words[0] == "pytest":  # an item's id has its target in it
        words[1] = re.sub(rf"(?<=[\[-]){label}(?=[-,\]])", lambda _: pinned, words[1], count=1)
    return shlex.join(words)


def _can_be_fetched(label: str) -> bool:
    try:
        return find_spec(label.partition(":")[0]).distribution is not None
    except OpgoldError:  # a runtime from a plugin that this machine lacks
        return False
