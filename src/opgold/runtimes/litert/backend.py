"""LiteRT, formerly TensorFlow Lite, through its Python interpreter.

The bare name runs it as an app does: XNNPACK takes what it can, and the builtin kernels the rest. `litert:xnnpack`
runs the same, but claims that XNNPACK ran, so a model of which it takes nothing is misplaced there.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from opgold.formats.lite.file import LiteFile
from opgold.formats.lite.session import Arrays, LiteBackend, LiteSession, need_first_subgraph
from opgold.runtimes.litert.circle_as_tflite import as_tflite
from opgold.worker.backend import Context, Missing, Session, refusals
from opgold.worker.job import Job, Report

_RESOLVERS = {"": "AUTO", "xnnpack": "AUTO", "builtin": "BUILTIN_WITHOUT_DEFAULT_DELEGATES", "reference": "BUILTIN_REF"}


class LiteRtSession(LiteSession):
    def __init__(self, job: Job, interpreter: Any, variant: str) -> None:
        super().__init__(job, LiteFile(job.model))
        self.interpreter, self.variant = interpreter, variant
        self.indices = [each["index"] for each in interpreter.get_input_details()]
        arrays = self.arrays(job.inputs)
        with refusals():
            for index, port, array in zip(self.indices, self.file.inputs, arrays):
                if array.shape != port.shape:
                    interpreter.resize_tensor_input(index, array.shape)
            interpreter.allocate_tensors()

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        def infer() -> None:
            with refusals():
                for index, array in zip(self.indices, arrays):  # each time, as a run may reuse an input's memory
                    self.interpreter.set_tensor(index, array)
                self.interpreter.invoke()

        return infer

    def results(self) -> Arrays:
        with refusals():
            return [self.interpreter.get_tensor(each["index"]) for each in self.interpreter.get_output_details()]

    def describe(self, report: Report) -> None:
        super().describe(report)
        nodes = self.interpreter._get_ops_details()  # private, and the only record of what a delegate took
        partitions = [node for node in nodes if node["op_name"] == "DELEGATE"]
        originals = [node for node in nodes if node["op_name"] != "DELEGATE"]
        taken = {index for partition in partitions for index in _replaced_by(partition, originals)}
        own = "reference" if self.variant == "reference" else "builtin"
        shares: dict[str, Counter[str]] = {}
        for node in originals:
            shares.setdefault("XNNPACK" if node["index"] in taken else own, Counter())[node["op_name"]] += 1
        providers = {
            name: {
                "nodes": sum(operators.values()),
                "partitions": len(partitions) if name == "XNNPACK" else None,
                "operators": dict(operators),
            }
            for name, operators in shares.items()
        }
        accelerator = "XNNPACK" if self.variant == "xnnpack" else None
        report.placement = {"accelerator": accelerator, "reasons": [], "providers": providers}


class SignatureSession(LiteSession):
    """Any signature but the first. LiteRT lists only the first one's nodes, so this has no placement."""

    def __init__(self, job: Job, interpreter: Any) -> None:
        super().__init__(job, file := LiteFile(job.model))
        arrays, native = self.arrays(job.inputs), interpreter._interpreter
        with refusals():
            self.runner = interpreter.get_signature_runner(file.signature_key)
            # The runner does this in its first call, where a model that cannot load would seem to fail in running.
            for index, array in zip(file.graph.numbers(1, "i"), arrays):
                native.ResizeInputTensor(index, np.array(array.shape, np.int32), False, file.subgraph)
            native.AllocateTensors(file.subgraph)

    def prepare(self, arrays: Arrays) -> Callable[[], object]:
        feeds = {port.alias: array for port, array in zip(self.file.inputs, arrays)}

        def infer() -> None:
            with refusals():
                self.outputs = self.runner(**feeds)

        return infer

    def results(self) -> Arrays:
        return [self.outputs[port.alias] for port in self.file.outputs]


def _replaced_by(partition: dict[str, Any], nodes: list[dict[str, Any]]) -> list[int]:
    """The nodes between a partition's inputs and its outputs. LiteRT keeps them listed, though they no longer run."""
    wanted, given, replaced = set(partition["outputs"]), set(partition["inputs"]), []
    for node in reversed(nodes):
        if wanted.intersection(node["outputs"]):
            replaced.append(node["index"])
            wanted.update(set(node["inputs"]) - given)
    return replaced


class LiteRtBackend(LiteBackend):
    def __init__(self, variant: str) -> None:
        from ai_edge_litert import interpreter

        super().__init__(variant)
        self.litert = interpreter

    def load(self, job: Job, context: Context) -> Session:
        if job.model.format == "circle":
            need_first_subgraph(job.model, "On a Circle model, litert")
            context.stage("convert")
            content = as_tflite(LiteFile(job.model))
            context.stage("load")
        else:
            content = job.model.read()
        resolver = self.litert.OpResolverType[_RESOLVERS[self.variant]]
        with refusals():
            interpreter = self.litert.Interpreter(
                model_content=content, num_threads=job.threads or None, experimental_op_resolver_type=resolver
            )
        if "signature" not in job.model.meta or not LiteFile(job.model).subgraph:
            return LiteRtSession(job, interpreter, self.variant)
        if self.variant == "xnnpack":
            raise Missing("LiteRT tells what XNNPACK took only of a file's first signature. Use --runtime litert.")
        return SignatureSession(job, interpreter)
