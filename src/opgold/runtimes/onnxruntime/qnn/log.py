"""Reads the compiler's verdicts, and what it built, from the verbose log, which outlives a session that fails."""

from __future__ import annotations

import re
from typing import NamedTuple

_VERDICT = re.compile(
    r"Validation (?P<verdict>PASSED|FAILED) for \d+ nodes in .*\n(?P<nodes>(?:\tOperator type: .*\n)+)"
    r"(?:\tREASON : (?P<reason>.*))?"
)
_NODE = re.compile(r"\tOperator type: (\S+) Node name: (.*) Node index: (\d+)")
_BUILT = re.compile(r"ComposeQnnGraph\] .* QNN_op_type: (\S+) .*\n((?: node_(?:in|out)puts:.*\n| name=.*\n)+)")
_RENAMED = re.compile(r"_token_\d+$")


class Node(NamedTuple):
    name: str
    operator: str


class Verdict(NamedTuple):
    """On one operator with its Quantize and Dequantize nodes, or on several that the compiler fuses."""

    nodes: list[Node]
    taken: bool
    reason: str


def computes_in_floats(log: str) -> bool:
    """Quantize and Dequantize are as exact as in float32, and so are the Transposes beside them. Alone, one rounds."""
    operators = {operator for operator, tensors in _BUILT.findall(log) if "dataType=QNN_DATATYPE_FLOAT" in tensors}
    edges = operators & {"Quantize", "Dequantize"}
    return bool(operators - edges - {"Transpose"} if edges else operators)


def last_verdicts(log: str) -> list[Verdict]:
    """The compiler is asked again after a change of layout, which gives a node a new index and a longer name."""
    latest: dict[str, tuple[Node, int]] = {}  # by the node's index: it, and the number of its last verdict
    verdicts: list[Verdict] = []
    for found in _VERDICT.finditer(log):
        for operator, name, index in _NODE.findall(found["nodes"]):
            node = latest[index][0] if index in latest else Node(name, operator)
            if index not in latest and _RENAMED.search(name):
                names = (_RENAMED.sub("", name), "" if name.startswith(operator) else None)
                olds = (at for at, (old, _) in latest.items() if old.operator == operator and old.name in names)
                node = latest.pop(next(olds, ""), (node, 0))[0]
            latest[index] = node, len(verdicts)
        verdicts.append(Verdict([], found["verdict"] == "PASSED", found["reason"] or ""))
    for node, number in latest.values():
        verdicts[number].nodes.append(node)
    return [verdict for verdict in verdicts if verdict.nodes]
