"""Known failures: the exact way in which a reported bug shows, and where."""

import math
import re
import signal
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property

from packaging.version import Version

from opgold.errors import BadInput, unknown_name
from opgold.suite.mismatch import Kind
from opgold.suite.outcomes import STAGES, Observation, Outcome
from opgold.suite.target import ARCHITECTURES, Releases, Requires, Setting, parse_version

# The device may run another system than the host. The last two are said of a death that left no status.
_SIGNALS = {each.name for each in signal.Signals} | {"SIGEMT", "SIGSTKFLT", "a closed connection", "an unknown cause"}
_CHANCE_OF_A_FALSE_FIX = 1e-6


def one_or_many(value: str | Sequence[str]) -> tuple[str, ...]:
    return (value,) if isinstance(value, str) else tuple(value)


@dataclass(frozen=True)
class Known:
    """A failure expected on some releases, such as `Known("onnxruntime>=1.17,<1.32", outcome="wrong")`.

    A refusal must give its `stage` and part of its `message`, and a crash its `stage` and `signal`, so that another
    failure cannot pass for the reported one. For the same reason, a wrong result should give its `mismatch`.

    - `releases`: `NAME[:VARIANT]` and version specifiers. A bare name means the default variant only; `also` adds
      others.
    - `outcome`: "wrong", "refused", "crash", "timeout", "misplaced" or "slow".
    - `mismatch`: "name", "dtype", "shape", "nan", "infinity" or "values". Without it, every kind is known. A failed
      `assert` has no kind, so give part of its `message`.
    - `device`, `arch`, `requires`: where it holds.
    - `rate`: for a failure that comes and goes, the least share of runs that show it; give the case a `repeat`. It is
      `fixed` only after so many right runs that the failure would be missed less than once in a million tries.
    - `sometimes`: passing is green too. It is for a failure that hangs on the build or the heap, and not on the run.
    - `observed`: False if it was read in a source or a report, and never seen in a run.

    `message`, `signal`, `mismatch`, `also`, `device` and `arch` take a list too, of which any one will do.
    """

    releases: str
    _: KW_ONLY
    outcome: str
    stage: str | None = None
    message: str | Sequence[str] = ()
    signal: str | Sequence[str] = ()
    mismatch: str | Sequence[str] = ()
    also: str | Sequence[str] = ()
    device: str | Sequence[str] = ()
    arch: str | Sequence[str] = ()
    requires: Requires | None = None
    rate: float | None = None
    observed: bool = True
    sometimes: bool = False

    def __post_init__(self) -> None:
        spec = self.range.runtime.spec
        for kind, given, choices in (
            ("known outcome", self.outcome, [outcome.value for outcome in Outcome if outcome.blames_runtime]),
            ("stage", self.stage or (), STAGES),
            ("kind of mismatch", self.mismatch, [kind.value for kind in Kind]),
            ("architecture", self.arch, ARCHITECTURES),
            (f"variant of {spec.name}", self.also, spec.variants),
        ):
            for name in one_or_many(given):
                if name not in choices:
                    raise unknown_name(kind, name, choices)
        messages = one_or_many(self.message)
        if self.outcome == Outcome.REFUSED and not (self.stage and messages and all(map(str.strip, messages))):
            raise BadInput(f"Known({self.releases!r}) is a refusal, so give its stage= and part of its message=.")
        if self.outcome == Outcome.CRASH and not (self.stage and self.signal):
            raise BadInput(f'Known({self.releases!r}) is a crash, so give its stage= and its signal=, like "SIGSEGV".')
        if self.mismatch and self.outcome != Outcome.WRONG:
            raise BadInput(f'Known({self.releases!r}) has a mismatch=, which only outcome="wrong" can have.')
        if self.rate is not None and not (isinstance(self.rate, float) and 0 < self.rate < 1):
            raise BadInput(f"rate= takes a share of runs between 0 and 1, such as 0.02, not {self.rate!r}.")
        self._reject_what_never_applies()

    @property
    def runs_to_clear(self) -> int:
        """How many right runs in a row show that it is gone."""
        return math.ceil(math.log(_CHANCE_OF_A_FALSE_FIX) / math.log1p(-self.rate)) if self.rate else 1

    def _reject_what_never_applies(self) -> None:
        for name in one_or_many(self.signal):
            if name not in _SIGNALS and not re.fullmatch(r"exit -?\d+", name):
                raise BadInput(f'{name!r} is no signal. Write a name such as "SIGSEGV", or a status such as "exit 3".')
        for device in one_or_many(self.device):
            if device in ("linux", "macos"):
                raise BadInput(f'Write device="host" for {device}. In a suite, requires= can test the system.')
            if ":" in device:
                raise BadInput(f"Leave the serial out of the device {device!r}: a known failure names only its kind.")
        bounds = [(each.operator, at) for each in self.range.specifiers if (at := parse_version(each.version))]
        lows = [(at, operator == ">") for operator, at in bounds if operator in (">", ">=", "==", "~=")]
        highs = [(at, operator != "<") for operator, at in bounds if operator in ("<", "<=", "==")]
        if lows and highs and max(lows) >= min(highs):
            raise BadInput(f"No release is in the range {self.releases!r}. Check its bounds.")

    @cached_property
    def range(self) -> Releases:
        return Releases.parse(self.releases)

    def concerns(self, setting: Setting) -> bool:
        """Whether it speaks of this runtime and device, whatever the release."""
        runtime = self.range.runtime
        return (
            setting.runtime == runtime.name
            and setting.variant in (runtime.variant, *one_or_many(self.also))
            and (not self.device or setting.device in one_or_many(self.device))
            and (not self.arch or setting.arch in one_or_many(self.arch))
            and (self.requires is None or bool(self.requires.test(setting)))
        )

    def applies(self, setting: Setting) -> bool:
        return self.concerns(setting) and self.range.has(setting)

    def matches(self, seen: Observation) -> bool:
        return (
            seen.outcome == self.outcome
            and self.stage in (None, seen.stage)
            and (not self.message or any(text in seen.message for text in one_or_many(self.message)))
            and (not self.signal or seen.signal in one_or_many(self.signal))
            and (not self.mismatch or (bool(seen.kinds) and seen.kinds.issubset(one_or_many(self.mismatch))))
        )


@dataclass(frozen=True, kw_only=True)
class Listed(Known):
    """A known failure from an expectations file."""

    why: str = ""


def fixed_in(known: Sequence[Known], setting: Setting) -> str | None:
    """The release, no later than this one, at which the case's last known failure here ended."""
    version = parse_version(setting.version)
    bounds = [each for entry in known if entry.concerns(setting) for each in entry.range.specifiers]
    ends = [Version(each.version) for each in bounds if each.operator == "<"]
    return max((str(end) for end in ends if version and end <= version), key=Version, default=None)
