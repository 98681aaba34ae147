"""What makes two reduced failures one cause."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field

import onnx

from opgold.engine.run import Run
from opgold.formats.onnx.graphs import all_nodes, read_onnx
from opgold.hunt.bends import TYPES, bends_of, is_telling
from opgold.suite.failure import Failure
from opgold.suite.mismatch import Kind
from opgold.suite.outcomes import Outcome
from opgold.triage.reduce.specimen import Specimen

# Operators that runtimes tend to treat with one piece of code, so that one mistake shows in all of them.
_KIN = {
    "Arg": "ArgMax ArgMin",
    "Conv": "ConvInteger QLinearConv",
    "Reduce": "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMean ReduceProd ReduceSum ReduceSumSquare",
    "ReduceExtreme": "ReduceMax ReduceMin",
    "Extreme": "Max Min",
    "Sum": "Add Sub Sum",
    "Scale": "Div Mul",
    "Order": "Greater GreaterOrEqual Less LessOrEqual",
    "Softmax": "LogSoftmax",
    "Quantise": "DequantizeLinear QuantizeLinear",
    "Pool": "AveragePool LpPool MaxPool",
    "Reshape": "Flatten Squeeze Unsqueeze",
}
_KIN_OF = {operator: kin for kin, operators in _KIN.items() for operator in operators.split()}
_MOVING = frozenset({"Expand", "Gather", "Slice", "Tile", "Transpose"})  # to quantisation, these are all as Reshape
_BYSTANDERS = frozenset({"Abs", "Constant", "Identity", "Neg", "Not"})  # mostly there to read a value, or to make one
_LEVEL = re.compile(r"L\d$|_\w+ExecutionProvider$")  # a pass that runs twice has two names
_TYPE_OR_NAME = re.compile(r"'[^'\s]*'|tensor\(\w+\)|\b[xct]\d+\w*|\{[^}]*\}")
NO_NODE = frozenset({"input"})  # the operators of a wrong output that is one of the inputs
_SEVERAL_OUTPUTS = "several outputs"


def kin_of(operators: Iterable[str]) -> frozenset[str]:
    kin = frozenset(_KIN_OF.get(each, each) for each in operators)
    return kin - _MOVING | {"Reshape"} if "Quantise" in kin and kin & _MOVING else kin


def at_any_level(passes: Iterable[str]) -> frozenset[str]:
    return frozenset(_LEVEL.sub("", each) for each in passes)


def specimen_of(run: Run) -> Specimen:
    assert run.data
    return Specimen(read_onnx(run.data.model), run.data.inputs)


@dataclass(frozen=True)
class Symptom:
    """How a model fails, and what it holds."""

    outcome: str
    reason: str  # a refusal's words without names, types and sizes, a crash's signal and stage, or "shape"
    operators: frozenset[str]  # that feed a wrong output, or else all
    has: frozenset[str]  # its bends
    needs: frozenset[str]  # those without which it was seen to be right

    @classmethod
    def of(cls, run: Run, needs: Iterable[str] = ()) -> "Symptom":
        seen, specimen = run.seen, specimen_of(run)
        message = _TYPE_OR_NAME.sub("?", " ".join(seen.message.split()))
        failure = Failure.of(seen.outcome, seen.stage, message, seen.signal, ())
        death = failure.signal and f"{failure.signal} in {failure.stage}"
        reason = failure.reason or death or ("shape" if Kind.SHAPE in seen.kinds else "")
        graph, wrong = specimen.model.graph, [each.output for each in seen.mismatches]
        if wrong and specimen.inputs.keys() >= set(wrong):
            return cls(str(seen.outcome), reason, NO_NODE, frozenset(), frozenset())
        nodes = [graph.node[index] for index in specimen.ancestors(wrong)] if wrong else graph.node
        operators = frozenset(node.op_type for node in all_nodes(onnx.GraphProto(node=nodes)))
        has = frozenset(filter(is_telling, [*bends_of(specimen), *[_SEVERAL_OUTPUTS] * (len(graph.output) > 1)]))
        # `reduce` has tried it with fewer outputs. And an empty tensor takes a path of its own in any kernel.
        needed = has & {*needs, _SEVERAL_OUTPUTS, "empty"}
        if seen.outcome == Outcome.REFUSED:  # its words say more
            has, needed = has - TYPES, needed - TYPES
        return cls(str(seen.outcome), reason, operators - _BYSTANDERS or operators, has, needed)

    @property
    def kin(self) -> frozenset[str]:
        return kin_of(self.operators)

    def may_show_in(self, other: "Symptom", *, by_pass: bool) -> bool:
        """Whether a model with the other symptom may hold this reduced failure, if the same passes cure both."""
        if (self.outcome, self.reason) != (other.outcome, other.reason):
            return False
        if self.outcome == Outcome.REFUSED:
            return self.needs <= other.has and not self.kin.isdisjoint(other.kin)
        holds = self.kin <= other.kin if by_pass or self.needs else self.operators <= other.operators
        return holds and self.has <= other.has

    def same_as(self, other: "Symptom", *, by_pass: bool) -> bool:
        """Both are reduced. Each must have the bends that the other needs."""
        if (self.outcome, self.reason) != (other.outcome, other.reason):
            return False
        if not (self.needs <= other.has and other.needs <= self.has):
            return False
        if self.outcome == Outcome.REFUSED:
            return not self.kin.isdisjoint(other.kin)
        if by_pass:  # a pass may need a neighbour before it acts
            return self.kin <= other.kin or other.kin <= self.kin
        return self.kin == other.kin if self.needs else self.operators == other.operators


@dataclass
class Cause:
    symptom: Symptom
    passes: tuple[str, ...]  # turning these off cures it
    operators: tuple[str, ...]  # of the reduced model, in its order
    message: str
    first: str  # the name of the first model that showed it
    right_on: str = ""  # a runtime that agrees with the oracle about the reduced model
    tracked: str = ""  # the id of a suite's case
    resembles: str = ""  # that of one which fails otherwise, with the same operators, bends and passes
    folder: str = ""
    models: int = 1  # that showed it
    steady: bool = True  # False if it did not fail in the same way again, and so could not be reduced
    notes: list[str] = field(default_factory=list)  # what its folder lacks

    def same_as(self, other: "Cause") -> bool:
        """A new cause never disappears in a tracked one."""
        ours, theirs = self.symptom, other.symptom
        if self.tracked or other.tracked:
            return self.tracked == other.tracked
        if not (self.steady and other.steady):
            return (self.steady, ours.outcome) == (other.steady, theirs.outcome) and not ours.kin.isdisjoint(theirs.kin)
        if at_any_level(self.passes) != at_any_level(other.passes):
            return False
        return ours.same_as(theirs, by_pass=bool(self.passes))

    @property
    def is_a_kernels(self) -> bool:
        """No pass and no words tie it to a bug of a kindred operator, so a suite of that one does not track it."""
        return not self.passes and self.symptom.outcome != Outcome.REFUSED

    @property
    def title(self) -> str:
        """Fit to name a folder."""
        words = [self.symptom.outcome, *self.passes[:1], *self.operators[:3]]
        return re.sub(r"[^\w-]", "_", "-".join(words))
