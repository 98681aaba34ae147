"""DistilGPT-2 with a cache, under the names that optimum gives a decoder's inputs and outputs."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from opgold.formats.onnx.graphs import new_model

LAYERS, HEADS, HEAD_SIZE, VOCABULARY = 6, 12, 64, 50257


def distilgpt2(weights: dict[str, np.ndarray], *, planted: bool = False) -> onnx.ModelProto:
    """`planted` scales one layer's cached values by 1% as they are read, which the first step cannot show."""
    nodes: list[onnx.NodeProto] = []
    constants: dict[str, np.ndarray] = {}

    def value(given: object) -> str:
        """A name in the graph or among the weights, or a constant."""
        if isinstance(given, str):
            if f"transformer.{given}" in weights:
                constants[given] = weights[f"transformer.{given}"]
            return given
        constants[name := f"constant_{len(constants)}"] = np.array(given, "f4" if isinstance(given, float) else "i8")
        return name

    def node(operator: str, *inputs: object, name: str = "", **attributes: object) -> str:
        name = name or f"{operator}_{len(nodes)}"
        nodes.append(helper.make_node(operator, [*map(value, inputs)], [name], **attributes))
        return name

    def linear(x: str, name: str) -> str:
        return node("Add", node("MatMul", x, f"{name}.weight"), f"{name}.bias")

    def norm(x: str, name: str) -> str:
        return node("LayerNormalization", x, f"{name}.weight", f"{name}.bias", epsilon=1e-5)

    def gelu(x: str) -> str:
        inner = node("Mul", node("Add", x, node("Mul", node("Pow", x, 3.0), 0.044715)), float(np.sqrt(2 / np.pi)))
        return node("Mul", node("Mul", x, 0.5), node("Add", node("Tanh", inner), 1.0))

    def cached(new: str, layer: int, part: str) -> str:
        past = f"past_key_values.{layer}.{part}"
        if planted and (layer, part) == (4, "value"):
            past = node("Mul", past, 1.01)
        return node("Concat", past, new, axis=2, name=f"present.{layer}.{part}")

    def attention(x: str, layer: int) -> str:
        heads = node("Reshape", linear(x, f"h.{layer}.attn.c_attn"), [0, 0, 3, HEADS, HEAD_SIZE])
        heads = node("Transpose", heads, perm=[2, 0, 3, 1, 4])
        query, key, values = (node("Gather", heads, index) for index in range(3))
        scores = node("MatMul", query, node("Transpose", cached(key, layer, "key"), perm=[0, 1, 3, 2]))
        shares = node("Softmax", node("Where", visible, node("Div", scores, HEAD_SIZE**0.5), -3e38))
        mixed = node("Transpose", node("MatMul", shares, cached(values, layer, "value")), perm=[0, 2, 1, 3])
        return linear(node("Reshape", mixed, [0, 0, -1]), f"h.{layer}.attn.c_proj")

    total, length = (node("Gather", node("Shape", name), 1) for name in ("attention_mask", "input_ids"))
    queries = node("Unsqueeze", node("Range", node("Sub", total, length), total, 1), [1])
    unmasked = node("Unsqueeze", node("Cast", "attention_mask", to=TensorProto.BOOL), [1, 2])
    visible = node("And", node("LessOrEqual", node("Range", 0, total, 1), queries), unmasked)
    x = node("Add", node("Gather", "wte.weight", "input_ids"), node("Gather", "wpe.weight", "position_ids"))
    for layer in range(LAYERS):
        x = node("Add", x, attention(norm(x, f"h.{layer}.ln_1"), layer))
        hidden = gelu(linear(norm(x, f"h.{layer}.ln_2"), f"h.{layer}.mlp.c_fc"))
        x = node("Add", x, linear(hidden, f"h.{layer}.mlp.c_proj"))
    node("MatMul", norm(x, "ln_f"), node("Transpose", "wte.weight"), name="logits")

    def port(name: str, kind: int, *shape: str | int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, kind, ["batch_size", *shape])

    def cache(prefix: str, length: str) -> list[onnx.ValueInfoProto]:
        names = (f"{prefix}.{layer}.{part}" for layer in range(LAYERS) for part in ("key", "value"))
        return [port(name, TensorProto.FLOAT, HEADS, length, HEAD_SIZE) for name in names]

    inputs = [
        port("input_ids", TensorProto.INT64, "sequence_length"),
        *cache("past_key_values", "past_sequence_length"),
        port("attention_mask", TensorProto.INT64, "past_sequence_length + 1"),
        port("position_ids", TensorProto.INT64, "sequence_length"),
    ]
    outputs = [
        port("logits", TensorProto.FLOAT, "sequence_length", VOCABULARY),
        *cache("present", "past_sequence_length + 1"),
    ]
    initializers = [numpy_helper.from_array(array, name) for name, array in constants.items()]
    return new_model(helper.make_graph(nodes, "distilgpt2", inputs, outputs, initializers), 17)
