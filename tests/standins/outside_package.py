"""A package from outside opgold, with a format, a runtime and a device. A model is JSON, such as {"factor": 2}."""

import importlib.util
import json
from pathlib import Path

import numpy as np

from opgold import extend
from opgold.extend import Artifact, Backend, BadInput, Format, Repro, Session, Spec, Unconvertible


class Scaling(Session):
    def __init__(self, factor):
        self.factor = np.float32(factor)

    def run(self, inputs):
        return {"y": inputs["x"] * self.factor}


class Scaler(Backend):
    def version(self):
        return "1.0"

    def facts(self):
        return {"sees_neighbour": importlib.util.find_spec("neighbour") is not None}

    def load(self, job, context):
        factor = json.loads(job.model.read())["factor"]
        return Scaling(round(factor) if self.variant == "rounding" else factor)

    def action_where(self, context, names):
        found = {name: importlib.util.find_spec(name) for name in names}
        return {name: spec and str(spec.origin or spec.submodule_search_locations) for name, spec in found.items()}


class ScaleFormat(Format):
    name = "scale"
    suffixes = (".factor",)
    usual_runtime = "scaler"
    reference_runtime = "scaler:reference"
    lowers_from = ("onnx",)

    def open(self, path, limits):
        model = super().open(path, limits)
        if b"factor" not in model.read():
            raise BadInput(f"{path} has no factor. Add one.")
        return model

    def ports(self, model):
        return [extend.Port("x", np.dtype("float32"), (4,))], [extend.Port("y", np.dtype("float32"), (4,))]

    def steps(self, model):
        step = json.loads(model.read()).get("step")
        return {"y": step} if step else {}

    def lower(self, model, inputs, options):
        import onnx

        graph = onnx.load_from_string(model.read()).graph
        if [node.op_type for node in graph.node] != ["Mul"]:
            raise Unconvertible("A scale model is one Mul.")
        return Artifact(
            "scale", json.dumps({"factor": onnx.numpy_helper.to_array(graph.initializer[0]).item()}).encode()
        )


SPEC = Spec(
    "scaler",
    "outside_package:Scaler",
    formats=("scale",),
    variants=("reference", "rounding"),
    repro=Repro(Path(__file__).with_suffix(".jinja")),
)
FORMAT = ScaleFormat()
