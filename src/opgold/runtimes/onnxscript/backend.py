"""onnxscript's optimiser, which PyTorch's exporter runs too."""

from __future__ import annotations

from typing import Any, ClassVar

from opgold.runtimes.rewriting import Rewriter
from opgold.worker.options import Kinds


class Optimiser(Rewriter):
    module = "onnxscript.optimizer"
    options: ClassVar[Kinds] = {
        **dict.fromkeys(("num_iterations", "input_size_limit", "output_size_limit"), int),
        **dict.fromkeys(("onnx_shape_inference", "stop_if_no_change", "inline"), bool),
    }

    @staticmethod
    def rewrite(model: Any, **options: Any) -> Any:
        import onnxscript.optimizer

        return onnxscript.optimizer.optimize(model, **options) or model  # some releases work in place
