"""The tests and targets of one check, and what its results leave unshown."""

from collections.abc import Sequence
from dataclasses import dataclass

from opgold.engine.expectations import ExpectationsFile
from opgold.engine.results import Result
from opgold.engine.selection import Selection
from opgold.errors import BadInput
from opgold.sources.paths import Found
from opgold.suite.outcomes import Outcome, Verdict
from opgold.suite.target import Runtime


@dataclass(frozen=True)
class Closing:
    faults: list[str]  # any of these makes the run red, whatever its verdicts
    remarks: list[str]
    lacking: bool  # something that was asked for cannot be had here


class Agenda:
    def __init__(self, found: Found, selection: Selection) -> None:
        self.found, self.selection = found, selection
        self.pairs = [(test, target) for test in found.tests for target in selection.targets(test.runtimes)]
        if not self.pairs:
            devices = selection.devices.items()
            usual = "".join(f" {name} runs only {each.usual_runtime}." for name, each in devices if each.usual_runtime)
            cure = usual or " Suites name their runtimes; see `opgold devices`."
            raise BadInput(f"No case here runs on that runtime and device.{cure}")
        if any(target.device != "host" for _, target in self.pairs):  # so that one device's jobs lie together
            self.pairs.sort(key=lambda pair: (pair[1].device, str(pair[1].runtime)))

    @property
    def runtimes(self) -> list[Runtime]:
        return [target.runtime for _, target in self.pairs]

    def close(self, results: Sequence[Result], expectations: ExpectationsFile) -> Closing:
        """`results` has one for each pair. This also saves the expectations, if they are being updated."""
        idle = self.selection.idle(results)
        skipped = [
            result
            for (test, _), result in zip(self.pairs, results, strict=True)
            if result.verdict == Verdict.SKIPPED and not test.may_skip
        ]
        unchecked = [f"Not checked: {_listed([each.case for each in skipped])}."] if skipped and not idle else []
        closing = Closing(
            [*idle, *unchecked, *expectations.strays(self.found.files)],
            [*self._needing_pytest(), *expectations.without_file(results), *expectations.save(results)],
            lacking=any(result.stage == "load" for result in skipped)
            or (bool(idle) and any(each.outcome == Outcome.UNAVAILABLE and not each.environment for each in results)),
        )
        chosen = {test for test, _ in self.pairs}
        if left_out := [test for test in self.found.tests if test not in chosen]:
            where = _listed([test.id.partition("::")[0] for test in left_out])
            line = f"Not for that runtime and device, and so left out: {len(left_out)} of the cases, in {where}."
            (closing.remarks if all(test.may_skip for test in left_out) else closing.faults).insert(0, line)
        return closing

    def _needing_pytest(self) -> list[str]:
        count = self.found.checks
        needing = "check in these suites needs" if count == 1 else "checks in these suites need"
        return [f"{count} {needing} pytest."] if count else []


def _listed(names: list[str]) -> str:
    names = list(dict.fromkeys(names))
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if names[3:] else "")
