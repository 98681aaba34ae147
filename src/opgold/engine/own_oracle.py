"""Asks the oracle of a format that has its own, as PyTorch's models do."""

from functools import partial
from typing import Any

from opgold.devices.worker_executor import WorkerExecutor
from opgold.engine.harness import Harness
from opgold.engine.oracle import Oracle
from opgold.errors import OpgoldError
from opgold.formats import find_format
from opgold.golden.eager import answers
from opgold.golden.reference import Golden
from opgold.golden.unknown import cannot_evaluate
from opgold.sources.tests import Test
from opgold.suite.target import Runtime, Target


def of(test: Test, harness: Harness) -> Oracle:
    """It borrows the Python of the test's first target, which has PyTorch and whatever the model imports."""
    model_format, connections = find_format(harness.cache.data(test).model.format), harness.connections

    def python() -> list[str]:
        usual = Target(Runtime.parse(model_format.usual_runtime))
        executor = (connections.latest.get(model_format.name) or connections.get(usual)).executor
        assert isinstance(executor, WorkerExecutor)
        return executor.interpreter()

    return harness.oracle.beside(str(model_format.own_oracle), harness.cache.memo(test).once("python", python))


def golden(test: Test, harness: Harness) -> Golden:
    found = answers.golden(_evaluated(test, harness))
    if found.unknown and test.needs_golden:
        raise OpgoldError(f"{cannot_evaluate(found.unknown)}. Mend the model, or give the case an expected=.")
    return found


def answer(test: Test, harness: Harness, question: str, **arguments: Any) -> Any:
    return answers.answer(partial(_evaluated, test, harness), question, **arguments)


def _evaluated(test: Test, harness: Harness, **arguments: Any) -> Any:
    data, seconds = harness.cache.data(test), test.case.timeout or harness.timeout
    return of(test, harness).ask("evaluate", data.model, data.inputs, seconds, test.limits.max_memory_mb, arguments)
