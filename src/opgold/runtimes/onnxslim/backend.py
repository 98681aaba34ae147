"""onnxslim, the graph simplifier."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from opgold.runtimes.rewriting import Rewriter
from opgold.worker.options import Kinds


class Slimmer(Rewriter):
    module = "onnxslim"
    options: ClassVar[Kinds] = {
        **dict.fromkeys(("skip_optimizations", "skip_fusion_patterns", "input_shapes"), list),
        "no_shape_infer": bool,
        "size_threshold": int,
    }

    def choices(self, model: Any) -> dict[str, Collection[str]]:
        try:
            from onnxslim.core.optimization import OptimizationSettings
            from onnxslim.core.pattern.registry import DEFAULT_FUSION_PATTERNS
        except ImportError:  # old releases do not tell
            return {}
        return {"skip_optimizations": OptimizationSettings.keys(), "skip_fusion_patterns": DEFAULT_FUSION_PATTERNS}

    @staticmethod
    def rewrite(model: Any, **options: Any) -> Any:
        import onnxslim

        return onnxslim.slim(model, **options)
