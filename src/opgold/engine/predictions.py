"""Asks a runtime what its accelerator would take, and holds what a real one took against that."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from opgold.engine.harness import Harness
from opgold.engine.run import Failed, Run
from opgold.errors import OpgoldError
from opgold.sources.tests import Test
from opgold.spec import Host
from opgold.suite.placement import describe_share, partitions_of, share_taken
from opgold.suite.target import Runtime, Target


def on_cpu(runtime: Runtime) -> Target:
    """The same build on the host, without the accelerator."""
    return Target(replace(runtime, chosen_variant=None))


def host_for(test: Test, runtime: Runtime, harness: Harness) -> Host:
    connection = harness.connections.get(on_cpu(runtime))

    def ask(action: str, **arguments: Any) -> Any:
        harness.schedule.settle()
        report = connection.executor.call(action, arguments, test.case.timeout or harness.timeout)
        if report.status != "ok":
            raise Failed(replace(report, stage="load"))
        return report.details["answer"]

    return Host(connection.setting.version, ask, harness.cache.memo(test).once)


def disagreement(run: Run, harness: Harness) -> str | None:
    """It says that the prediction is wrong, and nothing against the runtime, so it changes no verdict."""
    runtime, job, placed = run.target.runtime, run.job, run.placement
    predict = runtime.spec.predictors.get(runtime.variant)
    if not (predict and job and placed and job.model.format == "onnx"):
        return None
    # A device's release is not installed on the host just for this.
    local = runtime if run.target.device == "host" else Runtime(runtime.name)
    try:
        host = host_for(run.test, local, harness)
        predicted = predict(job, host)
    except OpgoldError:  # the host lacks the runtime, or refuses the model: then nothing is predicted
        return None
    except Exception as error:  # a fault of the prediction must not cost the device's result
        return f"opgold place fails on this model ({type(error).__name__}: {error}), and it took {_told(placed)}."
    if not _differ(predicted, placed):
        return None
    return f"opgold place predicts {_told(predicted)} for {host.version}, but it took {_told(placed)}."


def _differ(predicted: Mapping[str, Any], placed: Mapping[str, Any]) -> bool:
    """A detail that the runtime did not report is no disagreement."""
    if share_taken(predicted) != share_taken(placed) or partitions_of(placed) not in (None, partitions_of(predicted)):
        return True
    return bool(_left(placed)) and _left(predicted) != _left(placed)


def _left(placed: Mapping[str, Any]) -> Counter[str]:
    """Without Transposes, which a change of layout adds and removes."""
    others = (share for name, share in placed["providers"].items() if name != placed["accelerator"])
    left: Counter[str] = sum((Counter(share.get("operators", {})) for share in others), Counter())
    del left["Transpose"]
    return left


def _told(placed: Mapping[str, Any]) -> str:
    left = ", ".join(sorted(_left(placed)))
    return describe_share(placed) + (f" (leaving {left})" if left else "")
