"""Small cases for `reduce`, `blame` and `repro`, and a way to put faults into a real runtime's reports."""

from opgold import Case, Onnx, uniform
from opgold.extend import WorkerExecutor
from opgold.formats.onnx.graphs import read_onnx
from opgold.sources.tests import case_test
from opgold.triage.reduce.reducer import reduce
from opgold.triage.suspect import confirm
from support.buried import ort

PADS = {"pads": [0, 0, 1, 1, 0, 0, 1, 1]}
PAD_AND_POOL = "padded = Pad(a, pads) pooled = MaxPool<kernel_shape=[2, 2], pads=[0, 0, 0, 0]>(padded)"
CHAIN = "a = Tanh(x) b = Neg(a) c = Sin(b) d = Abs(c) y = Cos(d)"


def case_of(text, inputs=None, model=None, **fields):
    inputs = {"x": uniform(shape=(1, 2, 4, 4))} if inputs is None else inputs
    return case_test(Case("case", Onnx(text, **(model or {})), inputs=inputs, **fields))


def reduced(engine, case, target=None, good=None, **arguments):
    return reduce(confirm(engine, case, target or ort(), good, runs=2), **arguments)


def operators(reduction):
    return [node.op_type for node in reduction.finding.specimen.model.graph.node]


def tamper(monkeypatch, change):
    """Each real report passes through `change(operators, job, report, runtime)`, which may return another."""
    real = WorkerExecutor.run

    def run(self, jobs):
        for job, report in zip(jobs, real(self, jobs), strict=True):
            types = [node.op_type for node in read_onnx(job.model).graph.node]
            yield change(types, job, report, self.runtime) or report

    monkeypatch.setattr(WorkerExecutor, "run", run)
