"""Works out, on the host, where ONNX Runtime put a model's nodes. It serves the Python worker and every device.

The log's final listing decides which providers have nodes, since it alone is written after the last rewrite. The
assignment API (from 1.24) and a compiling provider's summary then give the nodes as they were when handed out,
before any were fused.

The partitions of Core ML and NNAPI are the models that they compiled. Those of WebGPU and XNNPACK are unbroken
stretches of their nodes in the first run's profile. Copies between providers are not counted.
"""

from __future__ import annotations

import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any

from opgold.runtimes.onnxruntime.log import Offer, Placed, PlacementLog, read_log, reasons_by_node, without_chatter
from opgold.runtimes.onnxruntime.settings import ACCELERATORS, COMPILING, CPU, may_compute_in_float16
from opgold.worker.job import Job, Report

_TOO_NEW = re.compile(r"Unsupported model IR version|official support for domain \S+ is till opset")
_COPIES = ("MemcpyFromHost", "MemcpyToHost")  # the runtime's own nodes at each border between providers
MOST_REASONS = 50

Shares = dict[str, Placed]


def annotate(job: Job, report: Report) -> None:
    """Fill in `placement`, `precision` and `predates`, from the log and from two optional details.

    `assignment` has a {"provider", "operators"} for each assigned subgraph. `execution` names the provider of each
    node in the order in which they ran.
    """
    assignment = report.details.pop("assignment", None)
    execution = report.details.pop("execution", ())
    if report.status == "refused" and _TOO_NEW.search(report.message):
        report.predates = True
    accelerator = ACCELERATORS.get(job.variant)
    if accelerator is None:
        return
    if report.status == "ok":
        report.placement = placement_of(accelerator, report.log, assignment, execution)
        if report.placement is None:
            report.status = "error"
            report.message = f"The runtime did not say what it gave to {accelerator}. Use a full build, which logs it."
            return
        if job.load_only and assignment and accelerator not in COMPILING:
            report.placement["left"] = _left(assignment, report.log)
        if report.placement["providers"][accelerator]["nodes"] and may_compute_in_float16(job.variant, job.options):
            report.precision = "float16"
    if not job.options.get("verbose"):
        report.log = without_chatter(report.log)


def placement_of(
    accelerator: str, log: str, assignment: Sequence[Mapping[str, Any]] | None = None, execution: Sequence[str] = ()
) -> dict[str, Any] | None:
    """A `Report.placement`, or None if there is no evidence for one."""
    said = read_log(log)
    final = None if said.final is None else _without_copies(said.final)
    offer = _accepted_offer(said, accelerator)
    assigned = None if assignment is None else _assigned(assignment)
    accounts = (assigned, _offered(offer, accelerator) if offer else None, final)
    shares = next((each for each in accounts if each is not None and (not final or set(each) == set(final))), None)
    if shares is None:
        return None

    partitions: dict[str, int] = dict(Counter(provider for provider, _ in groupby(execution)))
    if len(shares) == 1:
        partitions = dict.fromkeys(shares, 1)
    if accelerator not in shares:
        partitions[accelerator] = 0
    elif accelerator in COMPILING:
        if final:
            partitions[accelerator] = final[accelerator].nodes
        elif assignment is not None:
            partitions[accelerator] = sum(subgraph["provider"] == accelerator for subgraph in assignment)
        elif offer:
            partitions[accelerator] = offer.partitions
        if shares is final:  # its nodes there are the partitions, under made-up operator names
            shares[accelerator].operators.clear()

    return {
        "accelerator": accelerator,
        "providers": {
            name: {"nodes": share.nodes, "partitions": partitions.get(name), "operators": dict(share.operators)}
            for name, share in {accelerator: Placed(0), **shares}.items()
        },
        "reasons": said.reasons[:MOST_REASONS] if shares.keys() - {accelerator} else [],
        **({} if said.devices is None else {"devices": said.devices}),
    }


def providers_in_order(profile: str) -> list[str]:
    """The `execution` detail, from the text of a profile."""
    try:
        events = json.loads(profile, strict=False)
    except ValueError:  # a quote in a node's name can break it; the partitions are then left unreported
        return []
    first_runs: dict[str, str] = {}  # a node in a loop counts once
    for event in sorted(events, key=lambda event: event["ts"]):
        node = event.get("args", {})
        if event["name"].endswith("_kernel_time") and node["op_name"] not in _COPIES:
            first_runs.setdefault(event["name"], node["provider"])
    return list(first_runs.values())


def _left(assignment: Sequence[Mapping[str, Any]], log: str) -> list[dict[str, str]]:
    reasons = reasons_by_node(log)
    return [
        {"node": name, "operator": operator, "reason": reasons.get(name, "The provider gave no reason")}
        for subgraph in assignment
        if subgraph["provider"] == CPU
        for name, operator in zip(subgraph["names"], subgraph["operators"])
    ]


def _without_copies(final: Shares) -> Shares:
    shares = {}
    for provider, placed in final.items():
        operators = Counter({name: count for name, count in placed.operators.items() if name not in _COPIES})
        nodes = placed.nodes - sum(placed.operators[name] for name in _COPIES)
        if nodes:
            shares[provider] = Placed(nodes, operators)
    return shares


def _assigned(assignment: Sequence[Mapping[str, Any]]) -> Shares:
    operators: dict[str, Counter[str]] = {}
    for subgraph in assignment:
        operators.setdefault(subgraph["provider"], Counter()).update(subgraph["operators"])
    return {provider: Placed(sum(counts.values()), counts) for provider, counts in operators.items() if counts}


def _accepted_offer(said: PlacementLog, accelerator: str) -> Offer | None:
    """The last offer that fits the final graph: a provider is asked again after layout changes and inlining."""
    if not said.final:
        return said.offers[-1] if said.offers else None
    partitions = said.final.get(accelerator, Placed(0)).nodes
    return next((offer for offer in reversed(said.offers) if offer.partitions == partitions), None)


def _offered(offer: Offer, accelerator: str) -> Shares:
    counts = {
        accelerator: (offer.nodes_taken, offer.taken),
        CPU: (offer.nodes_in_graph - offer.nodes_taken, offer.left),
    }
    if not offer.nodes_taken:  # it may accept single nodes, and then drop their group as not worth compiling
        counts[CPU] = (offer.nodes_in_graph, offer.taken + offer.left)
    return {
        provider: Placed(nodes, operators if sum(operators.values()) == nodes else Counter())
        for provider, (nodes, operators) in counts.items()
        if nodes
    }
