"""Holds outputs against the tolerance rule without an engine, and gets real ones from ONNX Runtime."""

import math
import os
from functools import partial

import numpy as np

from opgold import Onnx, Tolerance
from opgold.extend import Artifact
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.golden.asking import exact_outputs
from opgold.golden.questions import answer
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.suite.inputs import materialise

PLAIN = Arithmetic()


class Judged:
    """A model, as nodes in ONNX's text or whole, with its inputs and its golden."""

    def __init__(self, model, inputs, *, stored=None, tolerance=None, opset=17, **constants):
        self.inputs, self.asked = materialise(inputs), []
        if isinstance(model, str):
            self.model = Onnx(model, constants=constants, opset=opset).build(self.inputs)
        else:
            self.model = onnx_artifact(model)
        self.golden = stored or exact_outputs(
            partial(answer, model=self.model, inputs=self.inputs, seconds=60), self.model
        )
        golden = Golden(self.golden, "files" if stored else "oracle", given=bool(stored))
        self.reference = Reference(self.model, self.inputs, golden, tolerance or Tolerance(), (), self.ask)

    def ask(self, question, **arguments):
        self.asked.append((question, arguments.get("noisy")))
        return answer(question, self.model, self.inputs, math.inf, **arguments)

    def examine(self, arithmetic=PLAIN, **outputs):
        """The outputs that are not given are right."""
        for name, value in outputs.items():
            if isinstance(self.golden[name], np.ndarray):
                outputs[name] = np.asarray(value, self.golden[name].dtype)
        return self.reference.examine({**self.golden, **outputs}, arithmetic)

    def verdict(self, arithmetic=PLAIN, **outputs):
        found = self.examine(arithmetic, **outputs)
        return "wrong" if found.mismatches else "unchecked" if found.unchecked else "ok"

    def on_onnxruntime(self, *, optimised=True):
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if not optimised:
            options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = onnxruntime.InferenceSession(self.model.data, options, ["CPUExecutionProvider"])
        return dict(zip((each.name for each in session.get_outputs()), session.run(None, self.inputs), strict=True))


def without_oracle(golden, tolerance=None):
    """A reference for a model that the oracle cannot read."""
    return Reference(Artifact("mil", b""), {}, Golden(golden, "suite"), tolerance or Tolerance(), (), None)
