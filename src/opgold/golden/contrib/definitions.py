"""Finds the definition of a node. The QLinear family needs no values, and is restated beforehand by qoperator.py."""

from collections.abc import Callable, Sequence
from typing import Any

from onnx import NodeProto

from opgold.golden.contrib import attention, fused, low_bit, normalising, quantised
from opgold.golden.contrib.body import Body

_MICROSOFT: dict[str, Callable[[Body], Sequence[Any]]] = {
    "Attention": attention.attention,
    "GroupQueryAttention": attention.group_query_attention,
    "MultiHeadAttention": attention.multi_head_attention,
    "QAttention": attention.quantised_attention,
    "RotaryEmbedding": attention.rotary_embedding,
    "BiasGelu": fused.gelu,
    "FastGelu": fused.fast_gelu,
    "FusedConv": fused.conv,
    "FusedGemm": fused.gemm,
    "FusedMatMul": fused.matmul,
    "Gelu": fused.gelu,
    "QuickGelu": fused.quick_gelu,
    "TransposeMatMul": fused.matmul,
    "GatherBlockQuantized": low_bit.gather,
    "MatMulBnb4": low_bit.matmul_bnb4,
    "MatMulNBits": low_bit.matmul,
    "EmbedLayerNormalization": normalising.embedding,
    "QEmbedLayerNormalization": normalising.quantised_embedding,
    "SkipLayerNormalization": normalising.skip,
    "SkipSimplifiedLayerNormalization": normalising.skip_simplified,
    "DynamicQuantizeLSTM": quantised.lstm,
    "DynamicQuantizeMatMul": quantised.dynamic_matmul,
    "MatMulIntegerToFloat": quantised.matmul_to_float,
}
DEFINITIONS = {
    **{("com.microsoft", name): definition for name, definition in _MICROSOFT.items()},
    ("", "SimplifiedLayerNormalization"): normalising.simplified,  # ONNX Runtime put it in ONNX's own domain
}


def is_defined(node: NodeProto) -> bool:
    return (node.domain, node.op_type) in DEFINITIONS


def body_of(node: NodeProto, values: Sequence[Any]) -> Body:
    body = Body(node, values)
    body.finish(DEFINITIONS[node.domain, node.op_type](body))
    return body
