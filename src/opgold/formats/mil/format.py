"""An ML Program, as Builder calls that a worker replays on any release of coremltools. It has no file of its own."""

from collections.abc import Iterator, Mapping
from typing import Any

from opgold.errors import BadInput
from opgold.formats import Format, Operation
from opgold.formats.mil.program import Program, Var
from opgold.worker.job import Artifact, Tensors


class MilFormat(Format):
    name = "mil"
    usual_runtime = "coreml"
    vocabulary = "mil"
    lowers_from = ("onnx",)
    real_converter = "ONNX models ship to Core ML through ONNX Runtime: use --runtime onnxruntime:coreml."

    def operations(self, model: Artifact) -> Iterator[Operation]:
        calls = [call for call in Program.from_artifact(model).calls if call.op != "const"]
        makers = {Var(name): call.op for call in calls for name in call.results}
        for call in calls:
            feeders = (makers.get(each) for each in call.arguments.values() if isinstance(each, Var))
            yield Operation(call.op, traits=frozenset(f"after {each}" for each in feeders if each))

    def lower(self, model: Artifact, inputs: Tensors, options: Mapping[str, Any]) -> Artifact:
        from opgold.formats.mil.from_onnx.graph import lower
        from opgold.formats.mil.options import Options
        from opgold.formats.onnx.graphs import read_onnx

        try:
            target = Options.of(options).minimum_deployment_target
        except ValueError as error:
            raise BadInput(str(error)) from None
        return lower(read_onnx(model), inputs, target).to_artifact()


MIL = MilFormat()
