"""Works out, on the host, what the NPU took, why it left the rest, and at which precision it computed."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from opgold.runtimes.onnxruntime import placement as generic
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS
from opgold.runtimes.onnxruntime.qnn.log import Verdict, computes_in_floats, last_verdicts
from opgold.runtimes.onnxruntime.settings import ACCELERATORS, CPU
from opgold.worker.job import Job, Report

QNN = ACCELERATORS["qnn"]
_WITH_FLOAT16 = {chip.soc_model for chip in CHIPS.values() if chip.float16}
_NAMING_THE_NODE = re.compile(r"\w+ node `.*` will not be assigned to QNN EP\.")
_TENSOR_DUMP = re.compile(r"^(?:(?: node_\w+:| name=| type=|\tOperator type: |\tREASON : ).*|\x1b\[m|)\n", re.MULTILINE)
_NO_REASON = "The compiler gave no reason."
_NOT_OFFERED = "It is inside an If, Loop or Scan that was left."

Left = list[dict[str, str]]


def annotate(job: Job, report: Report) -> None:
    """As for any provider, and `placement` also has `left`: the node, operator and reason of each one on the CPU."""
    evidence, verdicts = report.details.pop("qnn", None), last_verdicts(report.log)
    in_floats = computes_in_floats(report.log)
    generic.annotate(job, report)
    if not job.options.get("verbose"):
        report.log = _TENSOR_DUMP.sub("", report.log)
    if evidence is None:
        report.placement = _intended(verdicts) if verdicts else None
    elif report.placement:
        _complete(job, report, report.placement, evidence, verdicts)
        if report.status == "ok" and in_floats and evidence["used"] in _WITH_FLOAT16:
            report.precision = "float16"


def _complete(
    job: Job, report: Report, placed: dict[str, Any], evidence: Mapping[str, Any], verdicts: list[Verdict]
) -> None:
    asked, used = evidence["asked"], evidence["used"]
    busy = {name for name, share in placed["providers"].items() if share["nodes"]}
    if not (busy or job.load_only):
        report.status, report.stage = "unavailable", "place"
        report.message = "The model was folded to constants, so no node reached the NPU."
    elif used != asked and (used is not None or QNN in busy):  # where it compiles nothing, it may write no trace
        instead = "did not say for which it compiled" if used is None else f"compiled for {used}"
        report.status, report.stage, report.placement = "error", "place", None
        report.message = f"QNN was asked for soc_model {asked}, and {instead}. Check the session's options and its log."
    else:
        placed.update(_explained(_left(evidence["on_cpu"], [*_declined(verdicts), *evidence["declined"]])))
        report.details["soc_model"] = used


def _left(on_cpu: Sequence[Sequence[str]], declined: Sequence[Sequence[str]]) -> Left:
    """Nodes may lack names, and some releases list a node once for each pass. So they are paired from the end."""
    reasons = defaultdict(list)
    for name, operator, reason in declined:
        reasons[name, operator].append(reason)
    # The compiler is asked about such a node as a whole, and never about those within it.
    unasked = _NOT_OFFERED if any(operator in ("If", "Loop", "Scan") for _, operator in on_cpu) else ""
    found = [_entry(name, operator, (reasons[name, operator] or [unasked]).pop()) for name, operator in on_cpu[::-1]]
    return found[::-1]


def _intended(verdicts: list[Verdict]) -> dict[str, Any]:
    """For a session that failed: how the compiler had divided the model by then."""
    providers = {}
    for provider in (QNN, CPU):
        nodes = [node for verdict in verdicts if verdict.taken == (provider == QNN) for node in verdict.nodes]
        operators = dict(Counter(node.operator for node in nodes))
        if nodes or provider == QNN:
            providers[provider] = {"nodes": len(nodes), "partitions": None, "operators": operators}
    return {"accelerator": QNN, "providers": providers, **_explained([_entry(*each) for each in _declined(verdicts)])}


def _declined(verdicts: list[Verdict]) -> list[tuple[str, str, str]]:
    return [(*node, verdict.reason) for verdict in verdicts if not verdict.taken for node in verdict.nodes]


def _entry(name: str, operator: str, reason: str) -> dict[str, str]:
    return {"node": name, "operator": operator, "reason": _NAMING_THE_NODE.sub("", reason).strip() or _NO_REASON}


def _explained(left: Left) -> dict[str, Any]:
    reasons = dict.fromkeys(f"{each['operator']}: {each['reason']}" for each in left)
    return {"reasons": list(reasons)[: generic.MOST_REASONS], "left": left}
