"""Runs one model after another on the target and on the oracle, which work side by side."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from typing import Self

from opgold.engine import goldens
from opgold.engine.core import Engine
from opgold.engine.run import Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Checking, Test, TestData
from opgold.suite.target import Target
from opgold.worker.job import Artifact, Tensors


class Runner:
    """Use as a context manager. `test` lends its id, options and limits to every run."""

    def __init__(self, engine: Engine, test: Test, target: Target) -> None:
        self.engine, self.target = engine, target
        once = replace(test.case, repeat=1)  # only the first run's outputs are read
        self._test = replace(test, case=once, checking=Checking.NONE, timed=False)
        self._oracle = ThreadPoolExecutor(1)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        if kind and not issubclass(kind, OpgoldError):  # after which the session goes on, and needs its workers
            self.engine.interrupt()
        self._oracle.shutdown(cancel_futures=True)

    def test_of(self, model: Artifact, inputs: Tensors) -> Test:
        return self._test.with_data(TestData(model, inputs))

    def run(self, model: Artifact, inputs: Tensors, target: Target | None = None) -> Run:
        """Its outputs are left unchecked."""
        return self.engine.run(self.test_of(model, inputs), target or self.target)

    def ask_oracle(self, model: Artifact, inputs: Tensors) -> Future[Tensors]:
        """Each right output, or an `Unknown`."""
        return self._oracle.submit(goldens.exact, self.test_of(model, inputs), self.engine.harness)
