"""Runs models written as text in a real onnxruntime worker, and annotates the report as the engine does."""

from contextlib import closing, contextmanager

import pytest

from opgold import Onnx
from opgold.extend import Artifact, Job, Runtime, Unavailable, WorkerExecutor
from support.needs import need


class OrtWorker:
    def __init__(self, executor):
        self.executor = executor

    def job(self, model, inputs, **options):
        if not isinstance(model, Artifact):
            model = (Onnx(model) if isinstance(model, str) else model).build(inputs)
        return Job(model, inputs, self.executor.runtime.variant, options)

    def run(self, model, inputs, *, without=(), **options):
        """`without` names raw details to withhold from the annotation."""
        job = self.job(model, inputs, **options)
        (report,) = self.executor.run([job])
        for detail in without:
            del report.details[detail]
        self.executor.runtime.spec.annotate(job, report)
        return report


@contextmanager
def ort_worker(runtime):
    with closing(WorkerExecutor(Runtime.parse(runtime), print)) as executor:
        executor.build()
        yield OrtWorker(executor)


def worker_fixture(runtime):
    """A fixture with one worker for a whole module, which skips if the runtime cannot be had."""

    @pytest.fixture(scope="module")
    def fixture():
        try:
            with ort_worker(runtime) as worker:
                yield worker
        except Unavailable as absence:
            need(False, f"{runtime}: {absence}")

    return fixture
