"""Suites and cases. They are data, so that pytest and every command read the same thing."""

import re
from collections.abc import Callable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Protocol, runtime_checkable

from opgold.errors import BadInput, unknown_name
from opgold.spec import is_option
from opgold.suite.budgets import Budget, Relative
from opgold.suite.known import Known, one_or_many
from opgold.suite.outcomes import STAGES, Outcome
from opgold.suite.placement import Placement
from opgold.suite.target import DEFAULT_RUNTIME, Requires, Runtime, check_taken
from opgold.worker.job import Artifact, Tensors

_CASE_NAME = re.compile(r"\w[\w.+-]{0,119}")
# While a suite file is imported, all that it makes is listed here, so that none of it can be passed over.
MADE: ContextVar[list["Suite | Case"]] = ContextVar("made")


@runtime_checkable
class Model(Protocol):
    def build(self, inputs: Tensors) -> Artifact:
        """The model for these inputs. It is built when a case runs, never at collection."""


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """Replaces the tolerance rule, which otherwise allows each element what rounding can do to it.

    With `rtol`, `atol` or `of_scale`, a float may be off by `atol + rtol * |golden| + of_scale * max|golden|`. With
    `steps`, a quantised output may be off by that many steps of its own scale, whatever is upstream. With `min_sqnr`
    (in dB) or `min_top1` (a share), each output of each data set is judged as a whole, as `opgold accuracy` does.
    """

    rtol: float | None = None
    atol: float | None = None
    of_scale: float | None = None
    steps: int | None = None
    min_sqnr: float | None = None
    min_top1: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (isinstance(value, int | float) and 0 <= value < float("inf")):
                raise BadInput(f"The tolerance {name} must be a finite number from zero up, not {value!r}.")
        if (self.min_top1 or 0) > 1:
            raise BadInput(f"The limit on top-1 agreement is a share, such as 0.98, not {self.min_top1!r}.")
        if self.limits_accuracy and (self.rtol, self.atol, self.of_scale, self.steps) != (None,) * 4:
            raise BadInput("Limits on SQNR and top-1 judge whole outputs. Leave out rtol, atol, of_scale and steps.")

    @property
    def limits_accuracy(self) -> bool:
        return (self.min_sqnr, self.min_top1) != (None, None)


@dataclass(frozen=True, kw_only=True)
class Refusal:
    """As a case's `expected`: the right behaviour is to refuse, at this stage and with this text in the message."""

    stage: str | None = None
    message: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        if self.stage not in (None, *STAGES):
            raise unknown_name("stage", str(self.stage), STAGES)

    @property
    def is_specific(self) -> bool:
        texts = one_or_many(self.message)
        return bool(self.stage and texts and all(map(str.strip, texts)))

    def matches(self, stage: str, message: str) -> bool:
        texts = one_or_many(self.message)
        return self.stage in (None, stage) and (not texts or any(text in message for text in texts))


@dataclass(frozen=True, eq=False)
class Case:
    """One model, its inputs, and what is expected of it.

    - `name`: letters, digits and `_ . + -`.
    - `model`: an `Onnx`, `ModelFile`, `Torch` or `Mil`. It is built only when the case runs.
    - `inputs`: by name, arrays, `uniform(...)`, `integers(...)`, a `TensorSequence`, or Python values, which become
      float32 and int64.
    - `expected`: the outputs by name, a function from the inputs to those, or a `Refusal` if refusing is right. Without
      it, the oracle gives a golden, which is stored under golden/.
    - `known`: its `Known` failures.
    - `tolerance`: a `Tolerance`, in place of the default rule.
    - `all_nan`: allows a golden that is all NaN, which is otherwise an error.
    - `runtimes`: in place of the suite's. If neither names any, it runs on whatever is asked for, by default
      onnxruntime.
    - `options`: for the runtime or converter, as `--option` gives them.
    - `through`: a converter that makes the model first, such as "onnxconverter-common".
    - `placement`: a `Placement` for its nodes, or a list of which the first that applies is used.
    - `budgets`: `Relative`, `Absolute` or `Recorded` limits on its time and memory.
    - `requires`: a `Requires` condition, without which it is skipped.
    - `timeout`: seconds for each stage.
    - `repeat`, `threads`, `feedback`, `feedback_steps`: as the flags of `opgold check`.
    - `contested`: why the right answer is debatable. Results show it, and float16 sums get no allowance.
    - `observed`: False if the expectation was read in a source or a report, and never seen in a run.
    - `tags`: JSON data, copied into results.
    """

    name: str
    model: Model
    _: KW_ONLY
    inputs: Mapping[str, Any] = field(default_factory=dict)
    expected: Mapping[str, Any] | Callable[..., Mapping[str, Any]] | Refusal | None = None
    known: Sequence[Known] = ()
    tolerance: Tolerance = Tolerance()
    all_nan: bool = False
    runtimes: Sequence[str] = ()
    options: Mapping[str, Any] = field(default_factory=dict)
    through: str | None = None
    placement: Sequence[Placement] = ()
    budgets: Sequence[Budget] = ()
    requires: Requires | None = None
    timeout: float | None = None
    repeat: int | None = None
    threads: int | None = None
    feedback: Mapping[str, str] = field(default_factory=dict)
    feedback_steps: int | None = None
    contested: str | None = None
    observed: bool = True
    tags: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not _CASE_NAME.fullmatch(self.name):
            raise BadInput(f"The case name {self.name!r} must be at most 120 letters, digits and the marks _ . + -")
        if not isinstance(self.model, Model):
            raise BadInput(f"Case {self.name!r} needs a model such as Onnx(...), not {type(self.model).__name__}.")
        for name, kind in (("known", Known), ("placement", Placement), ("budgets", Budget), ("runtimes", str)):
            _store_as_tuple(self, name, kind)
        for name in ("inputs", "options", "feedback", "tags"):
            if not isinstance(getattr(self, name), Mapping):
                raise BadInput(f'Case {self.name!r}: {name}= takes names with values, as in {{"name": value}}.')
        if self.timeout is not None and not (isinstance(self.timeout, int | float) and self.timeout > 0):
            raise BadInput(f"Case {self.name!r}: timeout= takes seconds above zero, not {self.timeout!r}.")
        for name, least, most in (("repeat", 1, 10**6), ("threads", 0, 1024), ("feedback_steps", 1, 10**4)):
            if (count := getattr(self, name)) is not None and not (type(count) is int and least <= count <= most):
                raise BadInput(f"{name}= takes a whole number from {least} to {most:,}, not {count!r}.")
        if not self.budgets and any(entry.outcome == Outcome.SLOW for entry in self.known):
            raise BadInput(f"Case {self.name!r} is known to be slow, but has no budgets= to be slow against.")
        for runtime in self.runtimes:
            Runtime.parse(runtime)
        if self.through and not Runtime.parse(self.through).spec.runs_on:
            raise BadInput(f"Case {self.name!r}: through= takes a converter, and {self.through} is a runtime.")
        MADE.get([]).append(self)


def check_case_options(case: Case, runtimes: Sequence[str]) -> None:
    """Refuse an option that no runtime takes. A Case alone may not know its runtimes, whose options are the choices."""
    for option in case.options:
        if not is_option(option):
            named = [*(case.runtimes or runtimes or [DEFAULT_RUNTIME]), *filter(None, [case.through])]
            check_taken([option], map(Runtime.parse, named))


@dataclass(frozen=True, kw_only=True)
class Claim:
    """What must have run before a suite's report is called `fixed`, `passes` or `reproduces`, and not `partly run`.

    By default that is each case or test function with known failures, on every runtime and kind of device that those
    name. In a suite with no known failure it is every case, on each of its runtimes. A case that is known to be slow,
    or has a budget and no known failure, counts only when it was clearly timed.

    - `runtime`: one or several, each of which must run. A bare name is the default variant.
    - `cases`: the names of cases and test functions.
    - `device`, `requires`: kinds of device, any one of which will do, and a condition on it.
    - `also_in`: suite files, relative to this one, that hold the rest of the claim. Without it, pytest misses another
      file that cites the issue only if it collected that file.

    Whatever is left out does not narrow the claim.
    """

    runtime: str | Sequence[str] = ()
    cases: Sequence[str] = ()
    device: str | Sequence[str] = ()
    requires: Requires | None = None
    also_in: str | Sequence[str] = ()

    def __post_init__(self) -> None:
        for name in ("runtime", "cases", "device", "also_in"):
            _store_as_tuple(self, name, str)
        for text in self.runtime:
            if (runtime := Runtime.parse(text)).version or runtime.python:
                raise BadInput(f"A Claim names no release. Write runtime={runtime.label!r}.")
        if not isinstance(self.requires, Requires | None):
            raise BadInput(f"A Claim's requires= takes a Requires(...), not {self.requires!r}.")


@dataclass(frozen=True, eq=False, kw_only=True)
class Suite:
    """The cases of one upstream report. A finding that has no report leaves `issue` out.

    `runtimes` is for the cases that name none, and `claim` is a `Claim`. The first paragraph of the file's docstring is
    the title in reports.

    Under suites/, every Python file that uses opgold is imported, and one that makes a Suite runs. A file that makes
    several, or has cases that nothing would run, is an error. Helpers beside it are imported as `from .name import
    ...`, and `pytest.importorskip` skips it. Elsewhere, or if it only imports a Suite that runs in its own file, a file
    runs only if it is named, or if it assigns `suite` or calls `Suite(...)` at its top level. Do not name a file or
    folder like a runtime's module.
    """

    issue: str | None = None
    cases: Sequence[Case] = ()
    runtimes: Sequence[str] = ()
    claim: Claim | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.claim, Claim | None):
            raise BadInput(f"claim= takes a Claim(...), not {self.claim!r}.")
        _store_as_tuple(self, "cases", Case)
        _store_as_tuple(self, "runtimes", str)
        for runtime in self.runtimes:
            Runtime.parse(runtime)
        if self.issue is not None and not re.fullmatch(r"https?://\S+", str(self.issue)):
            raise BadInput(f"issue= takes the report's whole URL, not {self.issue!r}.")
        folded: set[str] = set()
        for case in self.cases:
            if case.name.casefold() in folded:  # goldens must stay apart on macOS's file system too
                raise BadInput(f"Two cases are named {case.name!r}. Rename one.")
            folded.add(case.name.casefold())
            check_case_options(case, self.runtimes)
            if isinstance(case.expected, Refusal) and not case.expected.is_specific:
                raise BadInput(
                    f"Case {case.name!r}: give its Refusal a stage= and part of the message=, or any would do."
                )
            for budget in case.budgets:
                if isinstance(budget, Relative) and budget.case:
                    self.case(budget.case)
        MADE.get([]).append(self)

    def case(self, name: str) -> Case:
        for case in self.cases:
            if case.name == name:
                return case
        raise unknown_name("case", name, [case.name for case in self.cases])


def _store_as_tuple(owner: object, name: str, kind: type) -> None:
    """Accept one item or any iterable of them."""
    value = getattr(owner, name)
    items = (value,) if isinstance(value, kind) or not hasattr(value, "__iter__") else tuple(value)
    for item in items:
        if not isinstance(item, kind):
            raise BadInput(f"{name}= takes a list of {kind.__name__}, and {item!r} is not one.")
    object.__setattr__(owner, name, items)
