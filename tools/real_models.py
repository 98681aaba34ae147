"""Fetches the real models that docs/benchmarks.md reports on, makes their variants, and checks those.

    uv run --no-project -p .venv/bin/python --with huggingface_hub --with safetensors --with onnx_ir \\
        python tools/real_models.py FOLDER

Each NAME.planted.onnx has the weights of one layer changed by 1%, or doubled in a model that computes in 8 bits.
It ends by running tools/bench_real_models.py, on the decoder and on what ONNX Runtime's own tools made.
"""

import os
import shutil
import sys
from pathlib import Path

import bench_real_models
import numpy as np
import onnx
from huggingface_hub import hf_hub_download
from onnx import TensorProto, helper, numpy_helper
from real_decoder import distilgpt2
from safetensors.numpy import load_file

from opgold import uniform
from opgold.formats.onnx.graphs import new_model

os.environ["ORT_DISABLE_TELEMETRY"] = "1"

DOWNLOADS = {
    "minilm": ("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"),
    "minilm-int8": ("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"),
    "piper": ("rhasspy/piper-voices", "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"),
}
# Which input of each kind of layer holds its weights, or their scales.
SCALED_BY = {"Conv": 1, "MatMul": 1, "MatMulNBits": 2, "QAttention": 4, "QLinearConv": 4}


def resnet50(weights: dict[str, np.ndarray]) -> onnx.ModelProto:
    nodes = []

    def node(operator: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{operator}_{len(nodes)}"], **attributes))
        return nodes[-1].output[0]

    def layer(x: str, name: str, stride: int = 1) -> str:
        pad = weights[f"{name}.convolution.weight"].shape[-1] // 2
        x = node("Conv", x, f"{name}.convolution.weight", strides=[stride] * 2, pads=[pad] * 4)
        statistics = (f"{name}.normalization.{part}" for part in ("weight", "bias", "running_mean", "running_var"))
        return node("BatchNormalization", x, *statistics)

    x = node("Relu", layer("image", "resnet.embedder.embedder", 2))
    x = node("MaxPool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for stage, depth in enumerate((3, 4, 6, 3)):
        for index in range(depth):
            block, stride = f"resnet.encoder.stages.{stage}.layers.{index}", 2 if stage and not index else 1
            y = node("Relu", layer(x, f"{block}.layer.0"))
            y = node("Relu", layer(y, f"{block}.layer.1", stride))
            y = layer(y, f"{block}.layer.2")
            x = node("Relu", node("Add", y, x if index else layer(x, f"{block}.shortcut", stride)))
    x = node("Flatten", node("GlobalAveragePool", x))
    nodes.append(helper.make_node("Gemm", [x, "classifier.1.weight", "classifier.1.bias"], ["logits"], transB=1))
    graph = helper.make_graph(
        nodes,
        "resnet50",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, ["batch", 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, ["batch", 1000])],
        [numpy_helper.from_array(array, name) for name, array in weights.items() if array.dtype == np.float32],
    )
    return new_model(graph, 17)


def quantise(source: Path, target: Path, form: str = "QDQ") -> None:
    """As a user would, with onnxruntime's own tool."""
    from onnxruntime import quantization

    class Images(quantization.CalibrationDataReader):
        images = ({"image": uniform(shape=(1, 3, 224, 224), seed=seed).draw("image")} for seed in range(2))

        def get_next(self) -> dict[str, np.ndarray] | None:
            return next(self.images, None)

    quantization.quant_pre_process(source, target, skip_symbolic_shape=True)
    uint8 = quantization.QuantType.QUInt8
    settings = {"quant_format": quantization.QuantFormat[form], "activation_type": uint8, "weight_type": uint8}
    quantization.quantize_static(target, target, Images(), **settings)


def ship_minilm(folder: Path) -> None:
    """Through onnxruntime's transformer optimiser, and then each of its quantisers."""
    from onnxruntime import quantization
    from onnxruntime.quantization.matmul_nbits_quantizer import MatMulNBitsQuantizer
    from onnxruntime.transformers.optimizer import optimize_model

    fused = folder / "minilm-fused.onnx"
    optimize_model(str(folder / "minilm.onnx"), "bert", 12, 384, opt_level=0).save_model_to_file(str(fused))
    floats = {"DefaultTensorType": TensorProto.FLOAT}  # ONNX cannot infer the types of the fused operators
    quantization.quantize_dynamic(
        fused, folder / "minilm-fused-int8.onnx", weight_type=quantization.QuantType.QUInt8, extra_options=floats
    )
    for name, level in (("minilm-4bit", None), ("minilm-4bit-level4", 4)):
        quantiser = MatMulNBitsQuantizer(onnx.load(fused), block_size=32, accuracy_level=level)
        quantiser.process()
        quantiser.model.save_model_to_file(str(folder / f"{name}.onnx"))


def plant(path: Path, factor: float = 1.01) -> None:
    """Scale one weight matrix or kernel, three quarters of the way through."""
    model = onnx.load(path)
    used = [node.input[SCALED_BY[node.op_type]] for node in model.graph.node if node.op_type in SCALED_BY]
    tensors = {tensor.name: tensor for tensor in model.graph.initializer}
    layers = [tensors[name] for name in used if name in tensors]
    layer = layers[len(layers) * 3 // 4]
    layer.CopyFrom(numpy_helper.from_array(np.asarray(numpy_helper.to_array(layer) * np.float32(factor)), layer.name))
    onnx.save(model, path.with_suffix(".planted.onnx"))


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, source in DOWNLOADS.items():
        shutil.copyfile(hf_hub_download(*source), folder / f"{name}.onnx")
    weights = load_file(hf_hub_download("microsoft/resnet-50", "model.safetensors"))
    onnx.save(resnet50(weights), folder / "resnet50.onnx")
    quantise(folder / "resnet50.onnx", folder / "resnet50-uint8.onnx")
    quantise(folder / "resnet50.onnx", folder / "resnet50-qoperator.onnx", "QOperator")
    ship_minilm(folder)
    weights = load_file(hf_hub_download("distilbert/distilgpt2", "model.safetensors"))
    onnx.save(distilgpt2(weights), folder / "distilgpt2.onnx")
    onnx.save(distilgpt2(weights, planted=True), folder / "distilgpt2.planted.onnx")
    for name in ("minilm", "minilm-fused", "minilm-4bit", "piper", "resnet50"):
        plant(folder / f"{name}.onnx")
    for name in ("minilm-fused-int8", "minilm-4bit-level4", "resnet50-qoperator"):
        plant(folder / f"{name}.onnx", 2)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
    bench_real_models.main(Path(sys.argv[1]))
