"""What makes two reduced failures one cause."""

import re
from dataclasses import dataclass, field

import onnx

from opgold.formats.onnx.graphs import all_nodes
from opgold.suite.failure import Failure
from opgold.suite.mismatch import Kind
from opgold.suite.outcomes import Observation, Outcome
from opgold.triage.reduce.specimen import Specimen
from opgold.worker.job import Tensors

# Operators that runtimes tend to treat with one piece of code, so that one mistake shows in all of them.
_KIN = {
    "Arg": "ArgMax ArgMin",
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
_BYSTANDERS = frozenset({"Abs", "Constant", "Identity", "Neg", "Not"})  # mostly there to read a value, or to make one
# Attributes that a model can seldom do without, whatever the bug, since they make its shapes and types fit.
_GEOMETRY = frozenset({"axes", "axis", "group", "kernel_shape", "pads", "perm", "strides", "to", "transA", "transB"})
_LEVEL = re.compile(r"L\d$|_\w+ExecutionProvider$")  # a pass that runs twice has two names
_TYPE_OR_NAME = re.compile(r"'[^'\s]*'|tensor\(\w+\)|\b[xct]\d+\w*|\{[^}]*\}")
NO_NODE = frozenset({"input"})  # the kin of a wrong output that is one of the inputs


def kin_of(operators: frozenset[str]) -> frozenset[str]:
    return frozenset(_KIN_OF.get(each, each) for each in operators - _BYSTANDERS or operators)


def _involved(seen: Observation, specimen: Specimen) -> list[onnx.NodeProto]:
    """The nodes that feed a wrong output, or else all."""
    graph, wrong = specimen.model.graph, [each.output for each in seen.mismatches]
    nodes = [graph.node[index] for index in specimen.ancestors(wrong)] if wrong else graph.node
    return list(all_nodes(onnx.GraphProto(node=nodes)))


def _trait(attribute: onnx.AttributeProto) -> str:
    """A word chooses another algorithm, where a number mostly does not."""
    return f"{attribute.name}={attribute.s.decode().partition('_')[0]}" if attribute.s else attribute.name


@dataclass(frozen=True)
class Symptom:
    """How a model fails, and what it holds."""

    outcome: str
    reason: str  # a refusal's words without names, types and sizes, a crash's signal, or "shape"
    kin: frozenset[str]
    operands: str  # "empty", "integer" or "float": kernels take another path for each
    attributes: frozenset[str]

    @classmethod
    def of(cls, seen: Observation, model: onnx.ModelProto, inputs: Tensors) -> "Symptom":
        message = _TYPE_OR_NAME.sub("?", " ".join(seen.message.split()))
        failure = Failure.of(seen.outcome, seen.stage, message, seen.signal, ())
        reason = failure.reason or failure.signal or ("shape" if Kind.SHAPE in seen.kinds else "")
        if any(each.output in inputs for each in seen.mismatches):
            return cls(str(seen.outcome), reason, NO_NODE, "", frozenset())
        nodes = _involved(seen, Specimen(model, inputs))
        kin = kin_of(frozenset(node.op_type for node in nodes))
        arrays = [each for each in inputs.values() if hasattr(each, "dtype")]
        empty, real = any(not each.size for each in arrays), any(each.dtype.kind == "f" for each in arrays)
        operands = "empty" if empty else "float" if real else "integer"
        ignored = _GEOMETRY | {"keepdims"} if len(kin) == 1 else _GEOMETRY  # there it only decides the output's rank
        attributes = frozenset(_trait(each) for node in nodes for each in node.attribute if each.name not in ignored)
        return cls(str(seen.outcome), reason, kin, operands, attributes)

    def may_show_in(self, other: "Symptom", *, by_pass: bool) -> bool:
        """Whether a model with the other symptom may hold this reduced failure, if the same passes cure both."""
        if (self.outcome, self.reason) != (other.outcome, other.reason):
            return False
        if self.outcome == Outcome.REFUSED:
            return True
        if self.outcome == Outcome.CRASH:
            return self.kin <= other.kin
        holds = self.kin <= other.kin and self.attributes <= other.attributes
        return holds and (by_pass or self.operands == other.operands)


@dataclass
class Cause:
    symptom: Symptom
    passes: tuple[str, ...]  # turning these off cures it
    operators: tuple[str, ...]  # of the reduced model
    message: str
    first: str  # the name of the first model that showed it
    right_on: str = ""  # a runtime that agrees with the oracle about the reduced model
    tracked: str = ""  # the id of a suite's case
    folder: str = ""
    models: int = 1  # that showed it
    notes: list[str] = field(default_factory=list)  # what its folder lacks

    def same_as(self, other: "Cause") -> bool:
        """One may hold more operators than the other, as a pass may need a neighbour before it acts."""
        ours, theirs, by_pass = self.symptom, other.symptom, bool(self.passes)
        if self.tracked and other.tracked:
            return self.tracked == other.tracked
        if {_LEVEL.sub("", each) for each in self.passes} != {_LEVEL.sub("", each) for each in other.passes}:
            return False
        if ours.outcome == Outcome.WRONG and ours.attributes != theirs.attributes:
            return False
        return ours.may_show_in(theirs, by_pass=by_pass) or theirs.may_show_in(ours, by_pass=by_pass)

    @property
    def title(self) -> str:
        """Fit to name a folder."""
        words = [self.symptom.outcome, *self.passes[:1], *self.operators[:3]]
        return re.sub(r"[^\w-]", "_", "-".join(words))
