"""A test: a case with its id, its data, and how strictly it is to be checked."""

from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import partial
from typing import Any

from opgold.errors import BadInput, unknown_name
from opgold.formats import Format, find_format, format_of
from opgold.formats.generated_inputs import InputMaker, Sizes
from opgold.formats.limits import Limits
from opgold.formats.matching import Matching
from opgold.formats.model_file import ModelFile
from opgold.formats.onnx.text import Onnx
from opgold.formats.ports import Port
from opgold.formats.torch.model import Torch
from opgold.golden.reference import Golden
from opgold.golden.store import GoldenStore
from opgold.sources.modules import eager_golden
from opgold.sources.signatures import signatures_of
from opgold.sources.steps import Steps, check_feedback, later_steps
from opgold.suite.case import Case, Model, Refusal, Suite
from opgold.suite.claims import Check
from opgold.suite.inputs import Seeded, materialise
from opgold.suite.target import Runtime, runtimes_for
from opgold.worker.job import Artifact, Tensors

_NO_SUITE = Suite()


@dataclass(frozen=True)
class Original:
    """The test of the model that a shipped one was made from. Its names, layout and oracle serve to judge both."""

    test: "Test"
    matching: Matching
    precision: str | None  # of the shipped model
    unquantised: tuple[str, ...] = ()  # the outputs that none of its products in 8 bits feeds


@dataclass(frozen=True)
class TestData:
    __test__ = False  # pytest would collect it for its name

    model: Artifact
    inputs: Tensors
    golden: Golden | None = None  # if it is given, rather than left to the store or the oracle
    notes: tuple[str, ...] = ()
    generated: bool = False  # opgold made up some of the inputs
    original: Original | None = None
    steps: Steps | None = None
    # For a failure that needs company: the inputs that its session runs too, unchecked.
    before: tuple[Tensors, ...] = ()
    after: tuple[Tensors, ...] = ()


class Checking(Enum):
    """Which outputs must be shown to be right."""

    ALL = auto()
    KNOWN = auto()  # those that have a known right answer, as for the baseline of a comparison
    NONE = auto()


@dataclass(frozen=True, eq=False)
class Test:
    __test__ = False

    id: str
    case: Case
    read: Callable[[], TestData]  # called when it runs, never at collection
    suite: Suite = _NO_SUITE
    own_issue: str | None = None  # for a test function, which may cite another than its suite does
    title: str = ""
    checks: tuple[Check, ...] = ()  # the test functions of its suite file
    store: GoldenStore | None = None  # None when the oracle is asked afresh
    further: tuple["Test", ...] = ()  # more data sets of the same case, which must pass too
    data_set: str = ""  # its name, if there are several
    usual_runtime: str | None = None  # of its model's format, for when none is named or asked for
    checking: Checking = Checking.ALL
    timed: bool = True  # False leaves its budgets out
    ignored: tuple[str, ...] = ()  # outputs to leave unchecked
    limits: Limits = field(default_factory=Limits)
    rerun: tuple[str, ...] = ()  # the command that runs it again, but for its target
    # A suite's author answers for the golden. Without one the test is an error, where a user's model is unchecked.
    needs_golden: bool = False
    # A suite is written for many machines, so a skip is green. A user's model was asked for here.
    may_skip: bool = False
    has_source: bool = False  # in which its known failures can be edited

    @property
    def issue(self) -> str | None:
        return self.own_issue or self.suite.issue

    @property
    def named_runtimes(self) -> tuple[str, ...]:
        return tuple(self.case.runtimes or self.suite.runtimes)

    @property
    def format(self) -> Format | None:
        return format_of_model(self.case.model)

    def runtimes(self, requested: list[Runtime], of_device: str | None = None) -> list[Runtime]:
        usual = of_device or self.usual_runtime
        chosen = runtimes_for(self.named_runtimes or ([usual] if usual and not requested else []), requested)
        if self.case.through or not (self.format and (converters := self.format.converters)):
            return chosen
        # To give such a model is to ask for the large install that it needs. A suite's cases wait to be asked.
        return [replace(each, requested=each.requested or not self.may_skip).fed_by(converters) for each in chosen]

    @property
    def has_stored_golden(self) -> bool:
        """A file that is only named, or that the oracle cannot read, gets its golden as in `opgold check`."""
        case = self.case
        if self.store is None or case.expected is not None:
            return False
        if not isinstance(case.model, ModelFile):
            return not isinstance(case.model, Torch)  # whatever can run it has PyTorch, and so its oracle
        model_format = format_of(case.model.path)
        return bool(model_format and model_format.oracle_reads and (case.inputs or self.store.previous(case.name)))

    def with_case(self, case: Case, *, may_be_invalid: bool = False) -> "Test":
        return replace(self, case=case, read=reader(case, may_be_invalid=may_be_invalid))

    def with_data(self, data: TestData) -> "Test":
        return replace(self, read=lambda: data, store=None, further=(), needs_golden=False)


def format_of_model(model: Model) -> Format | None:
    """If that is known before it is built, and is not for opgold to choose."""
    if isinstance(model, Torch):
        return find_format(model.format)
    return format_of(model.path) if isinstance(model, ModelFile) else None


def case_test(case: Case, **fields: Any) -> Test:
    model_format = format_of_model(case.model)
    usual = model_format and model_format.usual_runtime
    return Test(**{"id": case.name, "case": case, "read": reader(case), "usual_runtime": usual, **fields})


def reader(case: Case, *, may_be_invalid: bool = False) -> Callable[[], TestData]:
    """A conformance model brings its own inputs and answer."""
    return getattr(case.model, "read", None) or _CaseReader(case, may_be_invalid)


@dataclass(frozen=True)
class _CaseReader:
    """Equal for one case, so that its data is made once, however it is reached."""

    case: Case
    may_be_invalid: bool  # on purpose, to see what a runtime makes of it

    def __call__(self) -> TestData:
        return _read(self.case, self.may_be_invalid)


def _read(case: Case, may_be_invalid: bool) -> TestData:
    inputs = materialise(case.inputs)
    if isinstance(case.model, Onnx) and not isinstance(case.expected, Refusal):
        case.model.check_nodes(spelling_only=bool(may_be_invalid or case.known or case.contested))
    model = case.model.build(inputs)
    if isinstance(case.expected, Refusal):
        return TestData(model, inputs)
    notes: tuple[str, ...] = ()
    if isinstance(case.model, ModelFile) and (case.expected is None or callable(case.expected)):
        inputs, notes = _completed(model, inputs)
    if "signature" not in model.meta and isinstance(case.model, ModelFile):
        others = signatures_of(case.model.path, Limits.configured())[1:]
        notes += (f"Only its first signature ran. Give {', '.join(others)} a case with signature=.",) if others else ()
    golden = _expected(case, inputs) or eager_golden(case.model, inputs)
    model_format = find_format(model.format)
    if model_format.oracle_reads and (ports := model_format.ports(model)):
        _check_against(ports[0], inputs, "inputs=", "input")
        if golden:
            _check_against(ports[1], golden.outputs, "expected=", "output")
    return TestData(model, inputs, golden, notes, steps=_steps(case, model))


def _expected(case: Case, inputs: Tensors) -> Golden | None:
    if case.expected is None:
        return None
    answer: Any = case.expected(**deepcopy(inputs)) if callable(case.expected) else case.expected
    if not hasattr(answer, "items") or not answer:
        raise BadInput('expected= must give each output by its name, as in {"y": array}.')
    return Golden(materialise(answer), "suite")


def _steps(case: Case, model: Artifact) -> Steps | None:
    """Seeded inputs are drawn afresh for each step. Outputs that are written out are those of the first."""
    if not case.feedback:
        if case.feedback_steps:
            raise BadInput('feedback_steps= needs the state to be named, as in feedback={"state": "new_state"}.')
        return None
    if ports := find_format(model.format).ports(model):
        check_feedback(case.feedback, *ports)

    def inputs_of(done: int) -> Tensors:
        seeded = {name: each for name, each in case.inputs.items() if isinstance(each, Seeded)}
        return materialise({**case.inputs, **{name: replace(x, seed=x.seed + done) for name, x in seeded.items()}})

    steps = later_steps(case.feedback, case.feedback_steps, inputs_of)
    return replace(steps, answer=partial(_expected, case)) if steps and callable(case.expected) else steps


def _completed(model: Artifact, given: Tensors) -> tuple[Tensors, tuple[str, ...]]:
    """With the inputs that a case leaves out generated, and a note of those."""
    ports, _ = find_format(model.format).ports(model) or ([], [])
    names = [port.name for port in ports]
    if not (lacking := [port.name for port in ports if port.name not in given and not port.has_default]):
        return given, ()
    for name in given.keys() - set(names):
        raise BadInput(f"inputs= does not fit the model. {unknown_name('input', name, names)}")
    inputs = InputMaker(str(model.path), model, Sizes(), Limits.configured()).complete(ports, given)
    return inputs, (f"Generated {', '.join(lacking)}, which inputs= leaves out.",)


def _check_against(ports: list[Port], tensors: Tensors, field: str, side: str) -> None:
    """A suite's own mistake must not be recorded as a runtime's, nor stay `known` after the bug is gone."""
    for name in tensors.keys() - {port.name for port in ports}:
        raise BadInput(f"{field} does not fit the model. {unknown_name(side, name, [port.name for port in ports])}")
    for port in ports:
        if (
            tensors.get(port.name) is None
            and (port.name in tensors or not port.has_default)
            and "optional" not in port.containers
        ):
            raise BadInput(f"{field} lacks the model's {side} {port.name!r}. Add it.")
        dtype = getattr(tensors.get(port.name), "dtype", None)
        if dtype is not None and port.dtype is not None and dtype != port.dtype:
            raise BadInput(f"{field} gives {port.name!r} as {dtype}, but the model's {side} is {port}. Cast it.")
