"""A record's command, made to run the release that the record is about. Earlier records left the release out."""

import re

from opgold.errors import OpgoldError
from opgold.report.records import Record
from opgold.spec import find_spec

_FLAGS = ("--runtime", "--opgold-runtime")
_WORD = re.compile(r"""(?:[^\s'"]+|'[^']*'|"[^"]*")+""")  # with its quotes; `shlex` is far slower
_RELEASE = re.compile(r"\d+(\.\d+)*")  # a build from source is on no index


def rerun_command(record: Record) -> str:
    words, label = _WORD.findall(record.rerun), record.runtime
    named = [at for at, word in enumerate(words) if word == label and words[at - 1] in _FLAGS]
    if not (named and _RELEASE.fullmatch(record.version) and _can_be_fetched(label)):
        return record.rerun
    words[named[0]] = pinned = f"{label}=={record.version}"
    if words[0] == "pytest":  # an item's id has its target in it
        words[1] = re.sub(rf"(?<=[\[-]){re.escape(label)}(?=[-,\]])", lambda _: pinned, words[1], count=1)
    return " ".join(words)


def _can_be_fetched(label: str) -> bool:
    try:
        return find_spec(label.partition(":")[0]).distribution is not None
    except OpgoldError:  # a runtime from a plugin that this machine lacks
        return False
