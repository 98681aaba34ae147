"""Finds the serial numbers, team ids and names in what Apple's tools say."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from opgold import config
from opgold.errors import OpgoldError

_PRIVATE_KEY = re.compile(r"serial|udid|ecid|imei|hostname|address|^(device)?identifier$", re.IGNORECASE)
_HOLDS_A_DEVICES_NAME = ("deviceProperties", "state")
_NOBODYS_NAMES = ("iPad", "iPhone")
_IN_XCODES_LOG = (
    r"Apple (?:Development|Distribution): ([^\"\n]+?) \((\w{10})\)",
    r"Provisioning Profile: +\"[^\n]*\"\s+\(([\w-]+)\)",
    r"(?:[Tt]eam|team ID|serial number) \"([^\"\n]+)\"",
    r"(?:application-identifier|team-identifier)\"? = \"?([A-Z0-9]{10})",
    r"--sign ([0-9A-F]{40})",
    r"\{ platform:[^\n]*?\bid:([\w-]+),[^\n]*?\bname:(.+?)(?:, error:| \})",  # a destination, which may be the Mac
)


def private_in(answers: Sequence[str]) -> set[str]:
    found = {os.environ.get("OPGOLD_APPLE_TEAM", "")}
    with suppress(OpgoldError):
        found |= {str(config.section("apple").get(key, "")) for key in ("team", "bundle-prefix")}
    for answer in answers:
        with suppress(ValueError):
            found.update(_in_document(json.loads(answer), ""))
        for pattern in _IN_XCODES_LOG:
            found.update(text for match in re.finditer(pattern, answer) for text in match.groups())
    return found.difference(_NOBODYS_NAMES)


def _in_document(value: Any, key: str) -> Iterator[str]:
    """A listing has every device that the Mac remembers, its watches and simulators too."""
    if isinstance(value, dict):
        if "name" in value and (key in _HOLDS_A_DEVICES_NAME or "udid" in value):
            yield str(value["name"])
        for name, inner in value.items():
            yield from _in_document(inner, name)
    elif isinstance(value, list):
        for inner in value:
            yield from _in_document(inner, key)
    elif _PRIVATE_KEY.search(key) and value and value is not True:
        yield str(value)
