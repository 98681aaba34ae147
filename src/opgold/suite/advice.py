"""Words the edit that would make a suite's known failures say what happened."""

import json
import re
from collections.abc import Sequence

from packaging.specifiers import SpecifierSet

from opgold.suite.failure import gist
from opgold.suite.known import Known
from opgold.suite.outcomes import Observation, Outcome, Verdict
from opgold.suite.target import Setting, parse_version


def edit(verdict: Verdict, seen: Observation, known: Sequence[Known], setting: Setting) -> str:
    """For a red verdict. `known` are the failures that were expected here."""
    ended = " and ".join(_end_here(entry, setting) for entry in known)
    if verdict == Verdict.FIXED:
        return f"The known failure no longer happens: {ended}. `opgold sweep` finds the exact range."
    added = known_for(seen, _from_here_on(setting))
    if seen.rate:
        added = f"{added.removesuffix(')')}, rate={seen.rate})"
    return f"It fails in another way: {ended}, then add {added}" if known else f"If this is a reported bug, add {added}"


def fields_for(seen: Observation) -> dict[str, str | list[str]]:
    """What a known failure must state in order to match this one, and no other."""
    fields: dict[str, str | list[str]] = {"outcome": seen.outcome.value}
    if seen.outcome in (Outcome.REFUSED, Outcome.CRASH, Outcome.TIMEOUT):
        fields["stage"] = seen.stage
    if seen.outcome == Outcome.REFUSED:
        fields["message"] = gist(seen.message)
    if seen.signal:
        fields["signal"] = seen.signal
    if kinds := sorted(seen.kinds):
        fields["mismatch"] = kinds if kinds[1:] else kinds[0]
    return fields


def known_for(seen: Observation, releases: str) -> str:
    """The source of a `Known` that matches this failure."""
    fields = fields_for(seen)
    arguments = "".join(f", {name}={json.dumps(value, ensure_ascii=False)}" for name, value in fields.items())
    return f'Known("{releases}"{arguments})'


def _from_here_on(setting: Setting) -> str:
    version = parse_version(setting.version)
    return setting.label + (f">={version.base_version}" if version else "")


def _end_here(entry: Known, setting: Setting) -> str:
    version = parse_version(setting.version)
    lower = [each for each in entry.range.specifiers if not each.operator.startswith("<")]
    ended = [*map(str, lower), f"<{version.base_version}"] if version else []
    if not ended or any(each.operator in (">=", "==") and parse_version(each.version) == version for each in lower):
        return f'remove Known("{entry.releases}", ...), or start it later'
    ordered = sorted(map(str, SpecifierSet(",".join(ended))), key=lambda text: not text.startswith(">"))
    name = re.split(r"[<>=!~ ]", entry.releases)[0]
    return f'change Known("{entry.releases}", ...) to Known("{name}{",".join(ordered)}", ...)'
