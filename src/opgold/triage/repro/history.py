"""On which releases a failure was seen, and the known failures that say so."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

from packaging.version import Version

from opgold.engine.results import Result
from opgold.suite.advice import known_for
from opgold.suite.outcomes import Verdict
from opgold.suite.target import Runtime, Target, parse_version
from opgold.triage import strips
from opgold.triage.suspect import Suspect
from opgold.triage.sweep import Point, Sweep, at_release


@dataclass(frozen=True)
class History:
    points: list[Point]  # oldest first; empty for a build that has no version
    swept: frozenset[Version]  # nothing is said of what lies between other releases

    @property
    def summary(self) -> str:
        runs = groupby(self.points, lambda point: point.release in self.swept or point.release)
        return ", ".join(strips.strip(list(run)) for _, run in runs)

    def known(self) -> list[str]:
        """The source of a `Known` for each stretch of failures. The last one stays open, so that a fix is noticed."""
        runs = [list(run) for _, run in groupby(self.points, lambda point: _cause(point.result))]
        lines = []
        for run, following in zip(runs, [*runs[1:], None], strict=False):
            first, last = (Version(point.release.base_version) for point in (run[0], run[-1]))
            if following is None:
                releases = f">={first}"
            elif {last, following[0].release} <= self.swept:
                releases = f">={first},<{following[0].release}"
            else:
                releases = f"=={first}" if first == last else f">={first},<={last}"
            lines += [known_source(run[0].result, releases)] if _cause(run[0].result) else []
        return lines


def find_history(suspect: Suspect, releases: Sequence[Version]) -> History:
    """Beside those asked for, it tries the good release, and the installed one, on which the suite will run."""
    engine, test, bad, good = suspect.engine, suspect.standalone, suspect.target, suspect.good
    targets = [Target(at_release(replace(bad.runtime, python=None), each), bad.device) for each in releases]
    points = Sweep([test], engine).run(targets, None, lambda _: None)
    points = [point for point in points if point.result.ran]
    swept = frozenset(point.release for point in points)
    others = [good] if good and (good.runtime.label, good.device) == (bad.runtime.label, bad.device) else []
    if bad.device == "host" and not bad.runtime.spec.own_environment:
        others.append(Target(Runtime.parse(bad.runtime.route)))
    for target in dict.fromkeys([*others, bad]):
        result = engine.result(test, target)
        if result.ran and not result.predates and (release := parse_version(result.version or "")):
            points.append(Point(test, release, result, None))
    by_release = {point.release: point for point in points}
    return History([by_release[release] for release in sorted(by_release)], swept)


def known_source(result: Result, releases: str) -> str:
    source = known_for(result.seen, Runtime.parse(result.runtime).label + releases)
    kind = result.device.partition(":")[0]
    return source if kind in ("host", "linux", "macos") else f"{source[:-1]}, device={json.dumps(kind)})"


def _cause(result: Result) -> str | None:
    return None if result.verdict == Verdict.PASS else known_source(result, "")
