"""Converts models to TFLite or Circle and runs them in real workers."""

from contextlib import contextmanager

from opgold import Onnx
from opgold.extend import Artifact, Job, Runtime, WorkerExecutor
from opgold.formats import convert
from opgold.formats.onnx.graphs import onnx_artifact, read_onnx
from opgold.suite.inputs import materialise
from support.wheels import need_wheel


def model_of(text, inputs, /, **keywords):
    """An ONNX model and its inputs as arrays."""
    arrays = materialise(inputs)
    return read_onnx(Onnx(text, **keywords).build(arrays)), arrays


def converted(model, inputs, format="tflite"):
    return convert(onnx_artifact(model), (format,), inputs, {})


class Workers:
    def __init__(self):
        self.executors = {}

    def executor(self, name):
        runtime = Runtime.parse(name)
        if runtime.spec.distribution:
            need_wheel(runtime.spec.distribution)
        if name not in self.executors:
            self.executors[name] = WorkerExecutor(runtime, print)
        return self.executors[name]

    def run(self, name, model, inputs, **options):
        """The report for an ONNX model or an artifact."""
        executor = self.executor(name)
        spec = executor.runtime.spec
        artifact = model if isinstance(model, Artifact) else converted(model, inputs, spec.formats[0])
        job = Job(artifact, inputs, executor.runtime.variant, options)
        (report,) = executor.run([job])
        spec.annotate(job, report)
        return report


@contextmanager
def open_workers():
    workers = Workers()
    try:
        yield workers
    finally:
        for executor in workers.executors.values():
            executor.close()
