"""What makes two reduced failures one cause."""

import re
from dataclasses import dataclass, field

import onnx

from opgold.formats.onnx.graphs import all_nodes
from opgold.suite.failure import Failure
from opgold.suite.outcomes import Observation, Outcome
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
    "Reshape": "Flatten Squeeze Unsqueeze",
}
_KIN_OF = {operator: kin for kin, operators in _KIN.items() for operator in operators.split()}
_BYSTANDERS = frozenset({"Abs", "Constant", "Identity", "Neg", "Not"})  # mostly there to read a value, or to make one
_TYPE_OR_NAME = re.compile(r"tensor\(\w+\)|\b[xct]\d+\w*|\{[^}]*\}")


def kin_in(model: onnx.ModelProto) -> frozenset[str]:
    operators = frozenset(node.op_type for node in all_nodes(model.graph))
    return frozenset(_KIN_OF.get(each, each) for each in operators - _BYSTANDERS or operators)


@dataclass(frozen=True)
class Symptom:
    """How a model fails, and what it holds."""

    outcome: str
    reason: str  # a refusal's words without names, types and sizes, or a crash's signal
    kin: frozenset[str]
    operands: str  # "empty", "integer" or "float": kernels take another path for each

    @classmethod
    def of(cls, seen: Observation, model: onnx.ModelProto, inputs: Tensors) -> "Symptom":
        failure = Failure.of(seen.outcome, seen.stage, _TYPE_OR_NAME.sub("?", seen.message), seen.signal, ())
        arrays = [each for each in inputs.values() if hasattr(each, "dtype")]
        empty, real = any(not each.size for each in arrays), any(each.dtype.kind == "f" for each in arrays)
        operands = "empty" if empty else "float" if real else "integer"
        return cls(str(seen.outcome), failure.reason or failure.signal, kin_in(model), operands)

    def may_show_in(self, other: "Symptom", *, by_pass: bool) -> bool:
        """Whether a model with the other symptom may hold this reduced failure, if the same passes cure both."""
        if (self.outcome, self.reason) != (other.outcome, other.reason):
            return False
        if self.outcome == Outcome.REFUSED:
            return by_pass or not self.kin.isdisjoint(other.kin)
        return self.kin <= other.kin and (by_pass or self.operands == other.operands)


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
        pairs = ((self.symptom, other.symptom), (other.symptom, self.symptom))
        by_pass = bool(self.passes)
        return self.passes == other.passes and any(one.may_show_in(two, by_pass=by_pass) for one, two in pairs)

    @property
    def title(self) -> str:
        """Fit to name a folder."""
        words = [self.symptom.outcome, *self.passes[:1], *self.operators[:3]]
        return re.sub(r"[^\w-]", "_", "-".join(words))
