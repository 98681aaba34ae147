"""A case together with where it came from."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from opgold.errors import BadInput, unknown_name
from opgold.formats import find_format
from opgold.formats.limits import Limits
from opgold.formats.ports import Port
from opgold.golden.reference import Golden
from opgold.golden.store import GoldenStore
from opgold.suite.case import Case, Refusal, Suite
from opgold.suite.inputs import materialise
from opgold.suite.target import Runtime, runtimes_for
from opgold.worker.job import Artifact, Tensors

if TYPE_CHECKING:
    from opgold.engine.core import Engine


@dataclass(frozen=True)
class Material:
    model: Artifact
    inputs: Tensors
    golden: Golden | None = None  # if it is given, rather than left to the store or the oracle
    notes: tuple[str, ...] = ()
    generated: bool = False  # opgold made up some of the inputs


@dataclass(frozen=True, eq=False)
class Subject:
    id: str
    case: Case
    suite: Suite | None = None  # None for a user's own files
    title: str = ""
    store: GoldenStore | None = None  # None when the oracle is asked afresh
    read: Callable[["Engine"], Material] | None = None  # in place of the case's own model, inputs and answer
    further: tuple["Subject", ...] = ()  # more data sets of the same case, which must pass too
    default_runtimes: Sequence[str] = ()  # for a model that onnxruntime cannot take
    time_only: bool = False  # the user asked for its outputs to be left unchecked
    ignored: tuple[str, ...] = ()  # the same, for single outputs
    limits: Limits = field(default_factory=Limits)
    flags: tuple[str, ...] = ()  # what the command line needs to run it again in the same way
    isolated: bool = True  # False spares the start of the oracle's own process, and with it the limit on memory
    claim: Callable[..., dict[str, object] | None] | None = None  # `claim_field`, given its suite and checks

    @property
    def uses_store(self) -> bool:
        return self.store is not None and self.case.expected is None

    def runtimes(self, requested: list[Runtime]) -> list[Runtime]:
        named = self.case.runtimes or (self.suite.runtimes if self.suite else ())
        return runtimes_for(named or (() if requested else self.default_runtimes), requested)

    def material(self, engine: "Engine") -> Material:
        if self.read:
            return self.read(engine)
        case = self.case
        inputs = materialise(case.inputs)
        model = case.model.build(inputs)
        if isinstance(case.expected, Refusal):
            return Material(model, inputs)
        golden = None
        if case.expected is not None:
            answer = case.expected(**deepcopy(inputs)) if callable(case.expected) else case.expected
            if not hasattr(answer, "items") or not answer:
                raise BadInput('expected= must give each output by its name, as in {"y": array}.')
            golden = Golden(materialise(answer), "suite")
        found = find_format(model.format)
        if found.oracle_reads and (ports := found.ports(model)):
            takes, gives = ports
            _check_against(takes, inputs, "inputs=", "input")
            if golden:
                _check_against(gives, golden.outputs, "expected=", "output")
        return Material(model, inputs, golden)

    def sibling(self, name: str) -> "Subject":
        assert self.suite
        return Subject(
            f"{self.id.rpartition('::')[0]}::{name}", self.suite.case(name), self.suite, self.title, self.store
        )


def _check_against(ports: list[Port], tensors: Tensors, field: str, side: str) -> None:
    """A suite's own mistake must not be recorded as a runtime's, nor stay `known` after the bug is gone."""
    for name in tensors.keys() - {port.name for port in ports}:
        raise BadInput(f"{field} does not fit the model. {unknown_name(side, name, [port.name for port in ports])}")
    for port in ports:
        if port.name not in tensors and not port.has_default and "optional" not in port.containers:
            raise BadInput(f"{field} lacks the model's {side} {port.name!r}. Add it.")
        dtype = getattr(tensors.get(port.name), "dtype", None)
        if dtype is not None and port.dtype is not None and dtype != port.dtype:
            raise BadInput(f"{field} gives {port.name!r} as {dtype}, but the model's {side} is {port}. Cast it.")
