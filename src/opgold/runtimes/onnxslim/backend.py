"""onnxslim, the graph simplifier."""

from __future__ import annotations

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

    @staticmethod
    def rewrite(model: Any, **options: Any) -> Any:
        import onnxslim

        return onnxslim.slim(model, **options)
