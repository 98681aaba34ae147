"""onnxsim, the graph simplifier."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from opgold.runtimes.rewriting import Rewriter
from opgold.worker.options import Kinds


class Simplifier(Rewriter):
    module = "onnxsim"
    options: ClassVar[Kinds] = {
        **dict.fromkeys(
            ("perform_optimization", "skip_constant_folding", "skip_fuse_bn", "skip_shape_inference"), bool
        ),
        "skipped_optimizers": list,
        "overwrite_input_shapes": dict,
    }

    def choices(self, model: Any) -> dict[str, Collection[str]]:
        from onnxsim import onnx_simplifier

        listed = getattr(getattr(onnx_simplifier, "C", None), "_list_optimizers", None)  # old releases do not tell
        return {"skipped_optimizers": listed()} if listed else {}

    @staticmethod
    def rewrite(model: Any, **options: Any) -> Any:
        import onnxsim

        return onnxsim.simplify(model, **options)[0]
