"""The names by which a release of ONNX Runtime lets its optimiser passes and rewrite rules be turned off.

It has no call that lists them, and ignores a name that it does not know. So a name too many is harmless, since it
can never be part of a cure, and these lists err on that side.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from opgold.runtimes.onnxruntime.settings import ACCELERATORS
from opgold.spec import Optimiser, Passes

_LOGGED = re.compile(r"GraphTransformer (\S+) modified: ")  # in the order in which they run, from 1.17 on
_STRING = re.compile(rb"\0([A-Z][A-Za-z0-9_]{7,63})(?=\0)")
# A short name is often built in place and is no string in the library, but its class's name is.
_CLASS = re.compile(rb"N11onnxruntime\d+([A-Z][A-Za-z0-9]+?)E\0")
_HOLDS_RULES = "_RuleBasedTransformer"
# The log names no rewrite rules, and a device's library cannot be read. These are those of 1.15 to 1.32.
KNOWN_RULES = (
    *("CastChainElimination", "CastElimination", "ClipQuantRewrite", "ConvAddFusion", "ConvBNFusion", "ConvMulFusion"),
    *("DivMulFusion", "EliminateDropout", "EliminateIdentity", "EliminateSlice", "ExpandElimination", "FuseReluClip"),
    *("GemmSumFusion", "GemmTransposeFusion", "LabelEncoderFusion", "MatMul_BatchNormalization_Fusion"),
    *("NoopElimination", "NotWhereFusion", "Pad_Fusion", "PreShapeNodeElimination", "ReluQuantRewrite"),
    "UnsqueezeElimination",
)


class OrtOptimiser(Optimiser):
    requantising = ("DoubleQDQPairsRemover", "WeightBiasQuantization")

    def probe_options(self) -> dict[str, Any]:
        return {"verbose": True}

    def passes(self, log: str, listed: Sequence[str]) -> Passes:
        logged = list(dict.fromkeys(_LOGGED.findall(log)))
        names = list(dict.fromkeys([*logged, *(listed or KNOWN_RULES)]))
        return Passes(names, [name for name in names if name.endswith(_HOLDS_RULES)], [*logged, *KNOWN_RULES])

    def without(self, names: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
        already = options.get("disabled_optimizers", ())
        return {**options, "disabled_optimizers": [*([already] if isinstance(already, str) else already), *names]}

    def all_off(self, variant: str) -> str | None:
        return None if variant in ACCELERATORS else "unoptimised"

    def workaround(self, names: Sequence[str]) -> str:
        return f"InferenceSession(model, disabled_optimizers={list(names)})"


def names_in_library(package: Path) -> list[str]:
    """Everything in the library of this installed package that could be such a name."""
    names: set[bytes] = set()
    for library in package.glob("capi/onnxruntime_pybind11_state*"):
        content = library.read_bytes()
        names.update(_STRING.findall(content), _CLASS.findall(content))
    return sorted(name.decode() for name in names if not name.isupper())
