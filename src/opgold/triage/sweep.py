"""Runs every case on every release in a range. Nothing is bisected: many bugs come, go and come back."""

import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace

from packaging.version import Version

from opgold.devices import environments, releases
from opgold.devices.base import Notify
from opgold.devices.uv_client import UvFailed
from opgold.engine.core import Engine, by_suite
from opgold.engine.results import Result
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.sources.tests import Test
from opgold.suite.target import Runtime, Setting, Target, parse_version
from opgold.triage.differences import Unjudged
from opgold.triage.pace import Leaders, TimingRules, apart_from_budgets


@dataclass(frozen=True)
class Point:
    """One case on one release."""

    test: Test
    release: Version
    result: Result
    setting: Setting | None  # None if the release could not be had
    overruled: bool = False  # the expectations file gave its verdict, and not the suite
    unjudged: Mapping[str, Unjudged] = field(default_factory=dict)
    paced: bool = False  # it was timed against other releases, and not against the case's own budgets


def choose_releases(runtime: Runtime, wanted: str | None, lack: Notify) -> list[Version]:
    """The releases that `A..B`, `A..`, `..B`, `A`, or several of those with commas stand for. By default, all."""
    if runtime.spec.distribution is None:
        raise BadInput(f"{runtime.name} is not a Python package, so it has no releases to sweep. Use `opgold check`.")
    chosen: set[Version] = set()
    for part in (wanted or "..").split(","):
        ends = [text.strip() for text in part.split("..")]
        bounds = [parse_version(text) for text in ends]
        if len(ends) > 2 or ends == [""] or any(text and not bound for text, bound in zip(ends, bounds, strict=True)):
            raise BadInput(
                f"Cannot read --releases {part!r}. Write a range like 1.15.0..1.32.0, or a list with commas."
            )
        low, high = bounds[0], bounds[-1]
        if low and high and low > high:
            raise BadInput(f"--releases {part} runs backwards. Write {high}..{low}.")
        if len(ends) == 1 and low:
            chosen.add(low)
            continue
        listed = _listed(runtime, low, lack)
        chosen |= {each for each in listed if (not low or each >= low) and (not high or _up_to(each, high))}
        # An end that is spelt out in full was asked for by name, so its absence has to be told.
        chosen |= {end for end in (low, high) if end and len(end.release) >= 3}
    if not chosen:
        close = releases.nearest(runtime.spec, low or high or Version("0"))
        raise Unavailable(f"No release of {runtime.name} in {wanted or 'any range'} can be installed here.{close}")
    return sorted(chosen)


def _up_to(version: Version, high: Version) -> bool:
    """A short upper end, such as 1.17, takes in its whole series."""
    return version <= high or (len(high.release) < 3 and version.release[: len(high.release)] == high.release)


def _listed(runtime: Runtime, low: Version | None, lack: Notify) -> list[Version]:
    try:
        return releases.installable(runtime.spec, down_to=low)
    except UvFailed as failure:
        lack(f"The package index cannot be asked ({failure.cause}), so only releases already here are swept.")
        made = [each for each in environments.made() if each.distribution == runtime.spec.distribution and each.python]
        return [Version(each.version) for each in made]


class Sweep:
    def __init__(self, tests: Sequence[Test], trunk: Engine) -> None:
        self._tests, self._trunk = tests, trunk
        self._engines: set[Engine] = set()
        self._stopped = threading.Event()
        self.lacking: dict[str, None] = {}  # one line for each release that could not be had

    def lack(self, line: str) -> None:
        self.lacking[line] = None

    def pairs(self, target: Target) -> list[tuple[Test, Target]]:
        return [
            (test, Target(runtime, target.device))
            for test in self._tests
            for runtime in test.runtimes([target.runtime])
        ]

    def run(self, targets: Sequence[Target], jobs: int | None, done: Callable[[Result], None]) -> list[Point]:
        """`done` is called from other threads, as results come."""
        on_host = all(target.device in ("host", "linux", "macos") for target in targets)
        with ThreadPoolExecutor(jobs or (min(os.cpu_count() or 1, 8) if on_host else 1)) as pool:
            try:
                return [
                    point for points in pool.map(lambda target: self._one(target, done), targets) for point in points
                ]
            finally:
                self._stopped.set()
                for engine in list(self._engines):
                    engine.interrupt()

    def time(self, targets: Sequence[Target], rules: TimingRules, done: Callable[[Result], None]) -> list[Point]:
        """Also holds each release against the best before it. `targets` have the oldest first."""
        with self._trunk.branch() as engine:
            leaders = Leaders(engine, rules)
            return [point for target in targets for point in self._one(target, done, leaders)]

    def _one(self, target: Target, done: Callable[[Result], None], leaders: Leaders | None = None) -> list[Point]:
        points: list[Point] = []
        if self._stopped.is_set():
            return points
        pairs = [(replace(test, timed=False) if leaders else test, used) for test, used in self.pairs(target)]
        with self._trunk.branch() as engine:
            self._engines.add(engine)
            engine.plan(pairs)
            for test, used in pairs:
                run = engine.run(test, used)
                if self._stopped.is_set():  # what an interrupted worker reports is not the release's doing
                    break
                expected = replace(by_suite(run), may_predate=True)
                unjudged = Unjudged.of(run, engine.harness)
                if leaders:
                    run = leaders.hold(engine, run)
                    expected = apart_from_budgets(expected, run)
                result = engine.judge(run, expected)
                done(result)
                if not (setting := run.setting if run.connection else None):
                    self._note_if_lacking(engine, used)
                overruled = bool(engine.expectations and engine.expectations.overrules(run))
                release = Version(str(target.runtime.version))
                result = replace(result, outputs={}, log="")
                points.append(Point(test, release, result, setting, overruled, unjudged, paced=bool(leaders)))
        self._engines.discard(engine)
        return points

    def _note_if_lacking(self, engine: Engine, target: Target) -> None:
        try:
            engine.connect(target)
        except environments.NoSuchRelease as error:
            self.lack(str(error))
        except OpgoldError:
            pass  # each result says why


def at_release(runtime: Runtime, release: Version) -> Runtime:
    return replace(runtime, version=str(release))
