"""Times `opgold accuracy` on ResNet18 in int8, beside ONNX Runtime's qdq_loss_debug, and watches its memory.

    python tools/bench_accuracy.py [WEIGHTS.safetensors] [--keep FOLDER]

The weights are timm/resnet18.a1_in1k's, which need the safetensors package. Without them they are seeded.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import benchmarking
import numpy as np
import onnx
import psutil
from onnx import TensorProto, helper, numpy_helper

from opgold.formats.onnx.graphs import new_model
from opgold.zoo import picture

QUANTISE = """
import glob, numpy as np
from onnxruntime import quantization as q
class Reader:
    samples = ({"image": np.load(path)} for path in sorted(glob.glob("8/*.npy")))
    def get_next(self): return next(self.samples, None)
q.quantize_static("resnet18.onnx", "int8.onnx", Reader(), per_channel=True, activation_type=q.QuantType.QUInt8)
"""
QDQ_LOSS_DEBUG = """
import glob, numpy as np
from onnxruntime.quantization import qdq_loss_debug as debug
def activations(model):
    debug.modify_model_output_intermediate_tensors(model, "exposed.onnx")
    return debug.collect_activations("exposed.onnx", ({"image": np.load(path)} for path in glob.glob("8/*.npy")))
debug.compute_activation_error(debug.create_activation_matching(activations("int8.onnx"), activations("resnet18.onnx")))
"""


def resnet18(trained: dict[str, np.ndarray]) -> onnx.ModelProto:
    """With each BatchNormalization folded into its Conv, as PyTorch exports it."""
    nodes, weights, random = [], {}, np.random.default_rng(0)

    def node(operator: str, name: str, *inputs: str, **attributes: object) -> str:
        nodes.append(helper.make_node(operator, inputs, [f"{name}_output"], name, **attributes))
        return nodes[-1].output[0]

    def stored(name: str, norm: str | None, *shape: int) -> list[str]:
        weight = trained.get(f"{name}.weight", random.normal(0, np.prod(shape[1:]) ** -0.5, shape))
        bias = trained.get(f"{norm or name}.bias", random.normal(0, 0.1, shape[0]))
        if trained and norm:
            gain = trained[f"{norm}.weight"] / np.sqrt(trained[f"{norm}.running_var"] + 1e-5)
            weight, bias = weight * gain[:, None, None, None], bias - gain * trained[f"{norm}.running_mean"]
        weights.update({f"{name}.weight": weight, f"{name}.bias": bias})
        return [f"{name}.weight", f"{name}.bias"]

    def conv(x: str, name: str, norm: str, before: int, after: int, size: int, stride: int) -> str:
        constants = stored(name, norm, after, before, size, size)
        return node("Conv", name, x, *constants, strides=[stride] * 2, pads=[size // 2] * 4)

    x, before = node("Relu", "relu", conv("image", "conv1", "bn1", 3, 64, 7, 2)), 64
    x = node("MaxPool", "maxpool", x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
    for index, width in enumerate(np.repeat([64, 128, 256, 512], 2).tolist()):
        block, stride = f"layer{index // 2 + 1}.{index % 2}", width // before
        y = node("Relu", f"{block}.act1", conv(x, f"{block}.conv1", f"{block}.bn1", before, width, 3, stride))
        y = conv(y, f"{block}.conv2", f"{block}.bn2", width, width, 3, 1)
        x = conv(x, f"{block}.downsample.0", f"{block}.downsample.1", before, width, 1, 2) if stride > 1 else x
        x, before = node("Relu", f"{block}.act2", node("Add", f"{block}.add", y, x)), width
    x = node("Flatten", "flatten", node("GlobalAveragePool", "pool", x))
    nodes.append(helper.make_node("Gemm", [x, *stored("fc", None, 1000, 512)], ["logits"], "fc", transB=1))
    graph = helper.make_graph(
        nodes,
        "resnet18",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, [1, 3, 224, 224])],
        [helper.make_tensor_value_info("logits", TensorProto.FLOAT, [1, 1000])],
        [numpy_helper.from_array(array.astype(np.float32), name) for name, array in weights.items()],
    )
    return new_model(graph, 17)


def processor_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measured(command: list[object], folder: Path) -> str:
    """Its seconds, and the processor time and peak of memory of all its processes together."""
    peak, done = [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            each = [process.as_dict(["memory_info"]) for process in psutil.Process().children(recursive=True)]
            peak[0] = max(peak[0], sum(facts["memory_info"].rss for facts in each if facts["memory_info"]))

    threading.Thread(target=watch, daemon=True).start()
    before = processor_seconds()
    wall = benchmarking.run(command, folder, (0, 1))
    done.set()
    return f"{wall:5.1f} s, {processor_seconds() - before:5.1f} s of processor time, {peak[0] >> 20} MB"


def main(weights: Path | None, folder: Path) -> None:
    trained = {}
    if weights:
        from safetensors.numpy import load_file

        trained = load_file(weights)
    for count in (8, 48):
        (folder / str(count)).mkdir(parents=True, exist_ok=True)
        for seed in range(count):
            np.save(folder / str(count) / f"{seed}.npy", 2 * picture(224, seed))
    onnx.save(resnet18(trained), folder / "resnet18.onnx")
    subprocess.run([sys.executable, "-c", QUANTISE], cwd=folder, check=True, capture_output=True)
    accuracy = [benchmarking.BIN / "opgold", "accuracy", "resnet18.onnx", "int8.onnx", "--inputs"]
    print(benchmarking.machine())
    print("opgold accuracy, 8 samples:  ", measured([*accuracy, 8], folder))
    print("qdq_loss_debug, 8 samples:   ", measured([sys.executable, "-c", QDQ_LOSS_DEBUG], folder))
    print("opgold accuracy, 48 samples: ", measured([*accuracy, 48], folder))


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("weights", type=Path, nargs="?")
    parser.add_argument("--keep", type=Path)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        main(arguments.weights, arguments.keep or Path(scratch))
