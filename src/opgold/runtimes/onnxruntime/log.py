"""Reads what ONNX Runtime's verbose log says about placement."""

from __future__ import annotations

import re
from collections import Counter
from dataclasses import dataclass, field

from opgold.worker.colour import without_colour

# As in "[V:onnxruntime:, helper.cc:115 HasNeuralEngine] text". The function's name may hold brackets or spaces.
_LINE = re.compile(r"\[(?P<severity>[VIWEF]):[^,\]]*, (?P<file>\S+?):\d+ (?P<function>.*?)\] (?P<text>.*)")

_PLACED = re.compile(r" *(All nodes|Node\(s\)) placed on \[(\w+)\]\. Number of nodes: (\d+)")
_LISTED = re.compile(r" +(\S+) \(")
_SUMMARY = re.compile(
    r"number of partitions supported by \w+: (\d+) number of nodes in the graph: (\d+) "
    r"number of nodes supported by \w+: (\d+)"
)
_COREML_VERDICT = re.compile(r"Operator type: \[(?P<operator>[^\]]*)\] index: .* supported: \[(?P<taken>[01])\]")
_NNAPI_VERDICT = re.compile(r"Node supported: \[(?P<taken>[01])\] Operator type: \[(?P<operator>[^\]]*)\]")
_NNAPI_DEVICE = re.compile(r"\[Name: \[([^\]]*)\], Type")

_PROVIDER_FILE = re.compile(r"builder|helper|checker|execution_provider|fallback_cpu|^ep\.cc|utils\.cc")
_OBJECTION = re.compile(
    r"not (\w+ )?support|unsupported|only support|kernel not found|fall ?back to CPU|will not be used", re.IGNORECASE
)
_NODE_NAME = re.compile(r" node name:.*")
# What a provider of kernels says of one node.
_ABOUT_A_NODE = {
    re.compile(r"kernel not found in registries for Op type: \S+ node name: (.*)"): (
        "It has no kernel for the operator at this opset and type"
    ),
    re.compile(r"Force fallback to CPU execution for node:? (.*?) because"): "The CPU is deemed faster, as for sizes",
}


@dataclass(frozen=True)
class Offer:
    """One answer of a provider that compiles groups of nodes, such as Core ML or NNAPI. It may be asked again."""

    partitions: int
    nodes_in_graph: int
    nodes_taken: int
    taken: Counter[str]  # by operator type; both are empty unless the log has a verdict for each node
    left: Counter[str]


@dataclass
class Placed:
    """One provider's part of the final graph, in which a compiled partition is one node."""

    nodes: int
    operators: Counter[str] = field(default_factory=Counter)  # listed only when the graph is split


@dataclass
class PlacementLog:
    final: dict[str, Placed] | None = None
    offers: list[Offer] = field(default_factory=list)
    reasons: list[str] = field(default_factory=list)
    devices: list[str] | None = None  # those that NNAPI was allowed to use


def read_log(log: str) -> PlacementLog:
    found = PlacementLog()
    listing: Placed | None = None
    split = False
    taken: Counter[str] = Counter()
    left: Counter[str] = Counter()
    for line in filter(None, map(_LINE.search, without_colour(log).splitlines())):
        text = line["text"]
        if line["function"].endswith("VerifyEachNodeIsAssignedToAnEp"):
            if found.final is None or text.startswith("Node placements"):
                found.final = {}
            if placed := _PLACED.match(text):
                listing = found.final[placed[2]] = Placed(int(placed[3]))
                split = placed[1] == "Node(s)"
            elif listing and (listed := _LISTED.match(text)):
                listing.operators[listed[1]] += 1
        elif summary := _SUMMARY.search(text):
            found.offers.append(Offer(int(summary[1]), int(summary[2]), int(summary[3]), taken, left))
            taken, left = Counter(), Counter()
        elif verdict := _COREML_VERDICT.match(text) or _NNAPI_VERDICT.match(text):
            (taken if verdict["taken"] == "1" else left)[verdict["operator"]] += 1
        elif text.startswith("Found devices ["):
            found.devices = _NNAPI_DEVICE.findall(text)
        elif _PROVIDER_FILE.search(line["file"]) and ("Support" in line["function"] or _OBJECTION.search(text)):
            found.reasons.append(_NODE_NAME.sub("", text).strip())
    if split and len(found.final or ()) < 2:  # the log was cut short, and the part that is left looks whole
        found.final = None
    found.reasons = list(dict.fromkeys(found.reasons))
    return found


def reasons_by_node(log: str) -> dict[str, str]:
    plain = without_colour(log)
    return {name: reason for pattern, reason in _ABOUT_A_NODE.items() for name in pattern.findall(plain)}


def without_chatter(log: str) -> str:
    """The log as it would be at the default level."""
    lines = log.splitlines(keepends=True)
    return "".join(line for line in lines if not ((found := _LINE.search(line)) and found["severity"] in "VI"))
