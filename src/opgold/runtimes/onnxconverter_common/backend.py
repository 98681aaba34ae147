"""onnxconverter-common's conversion to fp16."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any, ClassVar

from opgold.runtimes.named import node_names, operator_names
from opgold.runtimes.rewriting import Rewriter
from opgold.worker.options import Kinds


class HalfConverter(Rewriter):
    module = "onnxconverter_common"
    options: ClassVar[Kinds] = {
        **dict.fromkeys(("keep_io_types", "disable_shape_infer"), bool),
        **dict.fromkeys(("min_positive_val", "max_finite_val"), float),
        **dict.fromkeys(("op_block_list", "node_block_list"), list),
    }
    precision = "float16"

    def choices(self, model: Any) -> dict[str, Collection[str]]:
        return {"op_block_list": operator_names(model), "node_block_list": node_names(model)}

    @staticmethod
    def rewrite(model: Any, keep_io_types: bool = True, **options: Any) -> Any:
        from onnxconverter_common import float16

        # It names the Casts that it inserts after their neighbours, as if every exporter named its nodes.
        for index, node in enumerate(model.graph.node):
            node.name = node.name or f"opgold_node_{index}"
        return float16.convert_float_to_float16(model, keep_io_types=keep_io_types, **options)
