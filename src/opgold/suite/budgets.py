"""How fast and how light a case must be."""

import math
from dataclasses import dataclass
from enum import StrEnum

from opgold.errors import BadInput, unknown_name
from opgold.suite.target import Releases, Requires, Runtime


class Cost(StrEnum):
    """What a budget limits. Times are measured in seconds and shown in ms; memory is in MB throughout."""

    INFERENCE = "inference"
    LOAD = "load"
    MEMORY = "memory"  # the peak of resident memory, through the load and the first run
    RESERVED = "reserved"  # what is allocated after the first run, touched or not

    @property
    def is_time(self) -> bool:
        return self in (Cost.INFERENCE, Cost.LOAD)

    @property
    def noun(self) -> str:
        return {"inference": "time", "load": "load time", "memory": "peak memory", "reserved": "reserved memory"}[self]

    @property
    def unit(self) -> str:
        return "ms" if self.is_time else "MB"

    @property
    def field(self) -> str:
        """The name of an amount in a budget and in stored files."""
        return self.unit.lower()

    @property
    def scale(self) -> float:
        """From a measured amount to its `unit`."""
        return 1000.0 if self.is_time else 1.0

    @property
    def resolution(self) -> float:
        """A small model may add no memory at all, and nothing has a ratio to that."""
        return 0.0 if self.is_time else 1.0


@dataclass(frozen=True, kw_only=True)
class Budget:
    """A limit on one cost. Past it, the outcome is `slow`.

    - `of`: "inference", "load", "memory" (the peak) or "reserved". Memory under 1 MB counts as 1 MB.
    - `on`, `requires`: the runtime and releases, or the condition, for which it holds.
    - `seconds`: how long to keep measuring while the answer is unclear.

    An inconclusive measurement passes. If the case is known to be slow it is skipped instead, since it shows neither
    the bug nor a fix. A cost that the target cannot measure is `not timed`.
    """

    on: str | None = None
    requires: Requires | None = None
    seconds: float = 5.0
    of: str = "inference"

    def __post_init__(self) -> None:
        if self.on:
            Releases.parse(self.on)
        _check_positive("seconds", self.seconds)
        if self.of not in list(Cost):
            raise unknown_name("cost", str(self.of), [cost.value for cost in Cost])

    @property
    def cost(self) -> Cost:
        return Cost(self.of)


@dataclass(frozen=True, kw_only=True)
class Relative(Budget):
    """At most this many times the cost of another case of the suite, another runtime, or both, in the same run.

    "At least 4 times faster" is `at_most=1 / 4`. With `at_most=None` the ratio is recorded and never fails. The other
    side must be right too.
    """

    at_most: float | None
    case: str | None = None
    runtime: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.at_most is not None:
            _check_positive("at_most", self.at_most)
        if not (self.case or self.runtime):
            raise BadInput("A Relative budget needs something to be compared with: give case= or runtime=.")
        if self.runtime:
            Runtime.parse(self.runtime)


@dataclass(frozen=True, kw_only=True)
class Absolute(Budget):
    """At most this many milliseconds or megabytes on one model of device, named as results name it.

    Other hardware ignores it. A budget of memory may leave the hardware out, and then holds on all.
    """

    ms: float | None = None
    mb: float | None = None
    hardware: str | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.cost.is_time and self.mb is not None:
            raise BadInput('A budget with mb= needs of="memory" or of="reserved".')
        if not self.cost.is_time and self.ms is not None:
            raise BadInput(f'A budget with of="{self.of}" takes mb=, not ms=.')
        _check_positive(self.cost.field, getattr(self, self.cost.field))
        if self.cost.is_time and self.hardware is None:
            raise BadInput("An Absolute time needs hardware=, as `opgold devices` names it. Or use a Relative budget.")

    @property
    def amount(self) -> float:
        return self.ms or self.mb or 0


@dataclass(frozen=True, kw_only=True)
class Recorded(Budget):
    """At most this many times the cost that `--record-budgets` stored for the same hardware and runtime.

    Other hardware ignores it. With nothing stored for any hardware, it is an error.
    """

    at_most: float = 1.25

    def __post_init__(self) -> None:
        super().__post_init__()
        _check_positive("at_most", self.at_most)


def _check_positive(name: str, value: object) -> None:
    if not isinstance(value, int | float) or not 0 < value < math.inf:
        raise BadInput(f"A budget's {name}= must be a number above zero, not {value!r}.")
