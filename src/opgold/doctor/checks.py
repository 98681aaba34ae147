"""The checks in their order, and what came of each."""

import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from functools import partial

from opgold import formats
from opgold.devices import all_runtimes, environments
from opgold.devices.base import Device
from opgold.devices.checkup import Checkup, NotApplicable, NotChecked
from opgold.doctor.link import FAULTS, Link
from opgold.doctor.log import Log
from opgold.doctor.providers import Provider
from opgold.engine.connections import Connection
from opgold.engine.core import Engine
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.suite.target import DEFAULT_RUNTIME, Runtime, Target

_SET_UP = ("tools", "versions", "pairing", "Developer Mode", "lock", "build", "signing", "install")  # see Checkup


class State(StrEnum):
    OK = "ok"
    FAILED = "FAILED"
    NOT_CHECKED = "not checked"
    NOT_APPLICABLE = "n/a"


@dataclass(frozen=True)
class Check:
    name: str
    make: Callable[[], str]
    subject: str = ""  # the runtime, where there is a check for each
    sets_up: bool = False  # whether what it finds missing means that the device cannot be had


@dataclass(frozen=True)
class Finding:
    check: Check
    state: State
    text: str
    exit_status: int = 0

    def __str__(self) -> str:
        text = ": ".join(filter(None, (self.check.subject, self.text)))
        return f"{self.state:<12}{self.check.name:<16}{text}".replace("\n", "\n" + " " * 28)


class Doctor:
    def __init__(self, name: str, device: Device, checkup: Checkup | None, engine: Engine, log: Log) -> None:
        """`device` stays unconnected: the engine reaches its own, as in any run."""
        self._name, self._device, self._checkup, self._engine, self._log = name, device, checkup, engine, log
        self._started: list[Connection] = []
        self._missing: list[str] = []
        self._held: set[str] = set()  # the names of the checks that have been ok

    def findings(self, doing: Callable[[str], None]) -> Iterator[Finding]:
        """Up to the first failure."""
        for check in self._checks():
            title = f"{check.name} {check.subject}".strip()
            doing(f"Checking {title}")
            self._log.heading(title)
            yield (finding := self._make(check))
            if finding.state == State.FAILED:
                return
            if finding.state == State.OK:
                self._held.add(check.name)

    def _checks(self) -> Iterator[Check]:
        """Each is made before the next is asked for, so the later ones follow from what the earlier found."""
        for name in _SET_UP:
            step = getattr(self._checkup, name.lower().replace(" ", "_")) if self._checkup else _not_offered
            yield Check(name, step, sets_up=True)
        yield Check("connection", self._connect, sets_up=True)
        for runtime in self._runtimes():
            yield Check("start", partial(self._start, runtime), runtime.label)
        if not self._started:
            yield Check("start", self._nothing_starts, sets_up=True)

        links = self._links()
        yield from (Check("transfer", each.round_trip, each.name) for each in links)
        yield from self._need_one("transfer", "Nothing went there and back")
        yield from (Check("launches", each.launches, each.name) for each in links)
        yield from (Check(kind, partial(each.fault, kind), each.name) for kind in FAULTS for each in links)

        providers = [
            Provider(self._engine, each, unit, options)
            for each in self._started
            for unit, options in each.target.runtime.spec.compute_units(each.target.runtime.variant).items()
        ]
        yield from (Check("model", each.model, each.name) for each in providers)
        yield from self._need_one("model", "No model ran where it was sent")
        yield from (Check("sums", each.sums, each.name) for each in providers)
        yield from (Check("times", each.times, each.name) for each in providers)

    def _need_one(self, name: str, lack: str) -> Iterator[Check]:
        """Without these, a device on which nothing ran would pass."""

        def fail() -> str:
            raise OpgoldError(f"{lack}, so nothing shows that this device works. Mend what `not checked` names above.")

        if name not in self._held:
            yield Check(name, fail)

    def _make(self, check: Check) -> Finding:
        try:
            return Finding(check, State.OK, check.make())
        except NotApplicable as reason:
            return Finding(check, State.NOT_APPLICABLE, str(reason) or f"does not apply to {self._device.kind}")
        except NotChecked as reason:
            return Finding(check, State.NOT_CHECKED, str(reason))
        except OpgoldError as failure:
            cannot_be_had = check.sets_up and isinstance(failure, Unavailable | BadInput)
            return Finding(check, State.FAILED, str(failure), 2 if cannot_be_had else 1)
        except Exception as error:  # on new hardware, an answer that nobody foresaw is what the file is for
            self._log.remark(traceback.format_exc())
            cure = "Report it to the makers of opgold, or of this device's package, with the file below."
            return Finding(check, State.FAILED, f"{type(error).__name__}: {error}. {cure}", 1)

    def _connect(self) -> str:
        _, hardware = self._engine.harness.connections.device(self._name)
        return "\n".join([str(hardware), *hardware.listed_facts()])

    def _runtimes(self) -> list[Runtime]:
        """Those that run models on this kind of device, with its usual one first."""
        device = self._device
        runtimes = [
            runtime
            for runtime in all_runtimes()
            if device.supports(runtime)
            and not runtime.spec.runs_on
            and device.kind in (runtime.spec.devices or [device.kind])
        ]
        return sorted(runtimes, key=lambda runtime: runtime.label != (device.usual_runtime or DEFAULT_RUNTIME))

    def _start(self, runtime: Runtime) -> str:
        try:
            if not formats.can_take(runtime.spec.formats, "onnx"):
                raise NotChecked("opgold cannot make a model in its format")
            if runtime.label != self._device.usual_runtime and not environments.is_made(runtime):
                raise Unavailable(f"It is a large install. `opgold check --runtime {runtime.label}` makes it.")
            self._started.append(self._engine.connect(Target(runtime, self._name)))
        except Unavailable as missing:
            self._missing.append(str(missing))
            raise NotChecked(str(missing)) from None
        return self._started[-1].setting.version

    def _nothing_starts(self) -> str:
        cure = next(iter(self._missing), "Install one that it supports, and that takes a model made from ONNX.")
        raise Unavailable(f"No runtime starts on {self._device.kind}. {cure}")

    def _links(self) -> list[Link]:
        """One runtime for each way of reaching the device. An iPad has two: opgold's app and ModelRunner."""
        first: dict[type, Connection] = {}
        for connection in self._started:
            first.setdefault(type(connection.executor), connection)
        return [Link(self._engine, connection, self._log) for connection in first.values()]


def _not_offered() -> str:
    raise NotChecked("this device has no such check of its own")
