"""From a job to the placement that its provider is expected to give."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

from opgold.errors import Unavailable
from opgold.runtimes.onnxruntime.prediction.coreml import CoreMl
from opgold.runtimes.onnxruntime.prediction.graph import Node
from opgold.runtimes.onnxruntime.prediction.lists import listed_operators
from opgold.runtimes.onnxruntime.prediction.nnapi import Nnapi
from opgold.runtimes.onnxruntime.prediction.offered import offered_graph
from opgold.runtimes.onnxruntime.prediction.partitions import partitions
from opgold.runtimes.onnxruntime.settings import ACCELERATORS, CPU, provider_options, release_of, session_settings
from opgold.spec import Host
from opgold.worker.backend import Missing
from opgold.worker.job import Job

NO_FALLBACK = "session.disable_cpu_ep_fallback"


def graph_of(job: Job, host: Host) -> list[Node]:
    config = {key: value for key, value in job.options.get("session_config", {}).items() if key != NO_FALLBACK}
    options = {"session_config": config, "disabled_optimizers": job.options.get("disabled_optimizers", ())}
    optimised = job.options.get("session_options", {}).get("graph_optimization_level") != "ORT_DISABLE_ALL"
    make = partial(offered_graph, job.model, options, host.ask, optimised=optimised)
    nodes: list[Node] = host.once((job.model, repr(options), optimised), make)
    return nodes


def predict(job: Job, host: Host) -> dict[str, Any]:
    """A `Report.placement`."""
    provider = _provider(job, host)
    nodes = graph_of(job, host)
    units = provider.units(nodes)
    reasons = {member: unit.objection for unit in units for member in unit.members}
    count = 0
    for group in partitions(units):
        objection = provider.objection_to_group(group)
        reasons.update((member, objection) for unit in group for member in unit.members)
        count += not objection
    left = [node for node in nodes if reasons[node]]
    accelerator = ACCELERATORS[job.variant]
    return {
        "accelerator": accelerator,
        "providers": {
            accelerator: _share([node for node in nodes if not reasons[node]], count),
            **({CPU: _share(left, None)} if left else {}),
        },
        "reasons": list(dict.fromkeys(reasons[node] for node in left)),
        "left": [{"node": node.name, "operator": node.operator, "reason": reasons[node]} for node in left],
    }


def _provider(job: Job, host: Host) -> CoreMl | Nnapi:
    try:
        session_settings(job.variant, job.options, host.version)  # for what it refuses
    except Missing as absence:
        raise Unavailable(str(absence)) from None
    options, release = provider_options(job.options), release_of(host.version)
    kind = "NNAPI" if job.variant == "nnapi" else options.get("ModelFormat", "NeuralNetwork")
    listed = listed_operators(kind, host.ask("operator_lists"), release)
    if listed is None:
        raise Unavailable(
            f"This build of onnxruntime {host.version} has no list of {kind}'s operators to predict from."
        )
    return Nnapi(listed) if job.variant == "nnapi" else CoreMl(listed, release, options)


def _share(nodes: Sequence[Node], count: int | None) -> dict[str, Any]:
    return {"nodes": len(nodes), "partitions": count, "operators": dict(Counter(node.operator for node in nodes))}
