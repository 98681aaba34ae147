"""Samsung ONE's interpreters lack, or get wrong, some of twelve operators that three common networks need.

The report ticked them off for luci-interpreter; here each is measured.
No two sizes within a shape are equal, so a mistake between NCHW and NHWC changes the answer or its shape.
"""

from dataclasses import dataclass, field

import numpy as np

from opgold import Case, Claim, Known, Onnx, Placement, Suite, Tolerance, integers, uniform
from opgold.zoo import calibrated

IMAGE = (2, 3, 7, 10)
INTERPRETERS = ["luci", "onert", "litert:reference", "litert:builtin", "litert:xnnpack"]
RELU6 = {"zero": np.float32(0), "six": np.float32(6)}


@dataclass
class Form:
    """One use of an operator. Weights are given by their shapes."""

    name: str
    text: str
    inputs: dict = field(default_factory=lambda: {"x": IMAGE})
    weights: dict = field(default_factory=dict)
    constants: dict = field(default_factory=dict)


@dataclass
class Operator:
    name: str
    kernel: str  # its name in a TFLite or Circle file
    reported_in: str  # the report's column: ResNet50, MobileNetV2, InceptionV3
    forms: list


# fmt: off
OPERATORS = [
    Operator("Add", "ADD", "RM", [
        Form("same-shape", "y = Add(x, z)", {"x": IMAGE, "z": IMAGE}),
        Form("broadcast-relu", "s = Add(x, z) y = Relu(s)", {"x": IMAGE, "z": (1, 3, 1, 10)}),
    ]),
    Operator("AvgPool2D", "AVERAGE_POOL_2D", "MI", [
        Form("valid", "y = AveragePool<kernel_shape=[3,2], strides=[2,1]>(x)"),
        Form("same", 'y = AveragePool<kernel_shape=[2,3], strides=[1,2], auto_pad="SAME_UPPER">(x)'),
        Form("padding-counted", "y = AveragePool<kernel_shape=[3,4], pads=[2,0,1,1], count_include_pad=1>(x)"),
    ]),
    Operator("Concat", "CONCATENATION", "I", [
        Form("channels", "y = Concat<axis=1>(x, z, w)", {"x": IMAGE, "z": (2, 5, 7, 10), "w": (2, 1, 7, 10)}),
        Form("rows", "y = Concat<axis=-2>(x, z)", {"x": IMAGE, "z": (2, 3, 4, 10)}),
    ]),
    Operator("Conv2D", "CONV_2D", "RMI", [
        Form("valid", "y = Conv<strides=[2,1]>(x, w, b)", weights={"w": (5, 3, 2, 4), "b": (5,)}),
        Form("same-relu6", 'c = Conv<strides=[1,3], auto_pad="SAME_UPPER">(x, w, b) y = Clip(c, zero, six)',
             weights={"w": (5, 3, 4, 2), "b": (5,)}, constants=RELU6),
        Form("dilated-padded", "y = Conv<dilations=[2,1], pads=[2,0,1,3]>(x, w)", weights={"w": (5, 3, 2, 4)}),
    ]),
    Operator("DepthwiseConv2D", "DEPTHWISE_CONV_2D", "M", [
        Form("same-relu6", 'c = Conv<group=3, strides=[2,2], auto_pad="SAME_UPPER">(x, w, b) y = Clip(c, zero, six)',
             weights={"w": (3, 1, 4, 5), "b": (3,)}, constants=RELU6),
        Form("multiplier", "y = Conv<group=3, pads=[1,2,0,1]>(x, w, b)", weights={"w": (6, 1, 2, 4), "b": (6,)}),
    ]),
    Operator("FullyConnected", "FULLY_CONNECTED", "I", [
        Form("gemm", "y = Gemm<transB=1>(x, w, b)", {"x": (3, 11)}, {"w": (5, 11), "b": (5,)}),
        Form("matmul-relu", "m = MatMul(x, w) y = Relu(m)", {"x": (4, 9)}, {"w": (9, 6)}),
    ]),
    Operator("MaxPool2D", "MAX_POOL_2D", "RI", [
        Form("valid", "y = MaxPool<kernel_shape=[2,3], strides=[1,2]>(x)"),
        Form("same", 'y = MaxPool<kernel_shape=[4,2], strides=[2,1], auto_pad="SAME_UPPER">(x)'),
    ]),
    Operator("Mean", "MEAN", "R", [
        Form("spatial", "y = ReduceMean<axes=[2,3]>(x)", {"x": (2, 6, 3, 5)}),
        Form("spatial-dropped", "y = ReduceMean<axes=[-1,-2], keepdims=0>(x)", {"x": (2, 6, 3, 5)}),
        Form("channels", "y = ReduceMean<axes=[1]>(x)"),
    ]),
    Operator("Pad", "PAD", "R", [
        Form("spatial", "y = Pad(x, pads)", constants={"pads": [0, 0, 1, 2, 0, 0, 3, 0]}),
        Form("channels", "y = Pad(x, pads)", constants={"pads": [0, 2, 0, 0, 0, 1, 0, 1]}),
    ]),
    Operator("Reshape", "RESHAPE", "M", [
        Form("logits", "y = Reshape(x, shape)", {"x": (2, 9, 1, 1)}, constants={"shape": [0, -1]}),
        Form("split", "y = Reshape(x, shape)", {"x": (2, 7, 15)}, constants={"shape": [14, 3, 5]}),
    ]),
    Operator("Softmax", "SOFTMAX", "MI", [
        Form("rows", "y = Softmax(x)", {"x": (3, 11)}),
        Form("channels", "y = Softmax<axis=1>(x)"),
    ]),
    Operator("ArgMax", "ARG_MAX", "R", [
        Form("channels", "y = ArgMax<axis=1, keepdims=0>(x)"),
        Form("rows-kept", "y = ArgMax<axis=2>(x)"),
    ]),
]
# fmt: on


def onert_lacks(stage, message):
    return Known("onert", outcome="refused", stage=stage, message=message)


# Its kernels, under compiler/luci-interpreter/src/kernels, have no S8 branch.
LUCI_LACKS = Known("luci", outcome="refused", stage="run", message=("Unsupported type", "Unsupported input type"))
# loader/nodes/Mean.cpp gives `temp_sum` the input's type, and the kernel uses it as int. Only a mean over height and
# width that keeps its axes does without it. The heap's layout decides whether the overflow is fatal.
LUCI_OVERFLOWS = Known("luci", outcome="crash", stage="run", signal=("SIGABRT", "SIGSEGV"), sometimes=True)
CRASHES = {"Mean-spatial-dropped-uint8": [LUCI_OVERFLOWS], "Mean-channels-uint8": [LUCI_OVERFLOWS]}
INT8_GAPS = {
    "Add": [LUCI_LACKS],
    "FullyConnected": [onert_lacks("run", "FullyConnected: unsupported data type")],
    "MaxPool2D": [LUCI_LACKS, onert_lacks("run", "MaxPool : Unsupported data type")],
    "Mean": [LUCI_LACKS, onert_lacks("load", "Mean: unsupported data type")],
    "ArgMax": [LUCI_LACKS, Known("onert", outcome="wrong", mismatch="values")],
}
CAUSES = {
    ("ArgMax", "int8"): {"onert": "it compares int8 as unsigned; see suites/samsung_onert/argmax_int8.py"},
    ("Mean", "uint8"): {"luci": "it overflows a scratch tensor on the heap"},
}


def xnnpack_placement(operator, form, dtype):
    """It leaves three operators to the builtin kernels without a word, and at most takes the Pad in front of one."""
    if operator.name == "ArgMax" or (dtype != "float32" and operator.name in ("AvgPool2D", "Softmax")):
        return Placement(takes="some" if form.name == "padding-counted" else "none", on="litert:xnnpack")
    return Placement(takes="all", on="litert:xnnpack")


def case(operator, form, dtype):
    weights = {name: uniform(shape=shape) for name, shape in form.weights.items()}
    model = Onnx(form.text, constants={**weights, **form.constants})
    # Lopsided, and different for each input, so that zero points and scales all differ.
    inputs = {name: uniform(-3 + at, 4, shape=shape) for at, (name, shape) in enumerate(form.inputs.items())}
    if dtype != "float32":
        model, least = calibrated(model, inputs, dtype), np.iinfo(dtype).min
        inputs = {name: integers(least, least + 256, shape=shape, dtype=dtype) for name, shape in form.inputs.items()}
    name = f"{operator.name}-{form.name}-{dtype}"
    return Case(
        name,
        model,
        inputs=inputs,
        runtimes=[*INTERPRETERS, "onnx2tf"] if dtype == "float32" else INTERPRETERS,
        tolerance=Tolerance(of_scale=1e-5) if dtype == "float32" else Tolerance(),
        known=INT8_GAPS.get(operator.name, ()) if dtype == "int8" else CRASHES.get(name, ()),
        placement=xnnpack_placement(operator, form, dtype),
        tags={
            "operator": operator.name,
            "kernel": operator.kernel,
            "dtype": dtype,
            "reported_in": operator.reported_in,
            "causes": CAUSES.get((operator.name, dtype), {}),
        },
    )


suite = Suite(
    issue="https://github.com/Samsung/ONE/issues/1157",
    claim=Claim(runtime="luci", also_in="networks.py"),
    cases=[
        case(operator, form, dtype)
        for operator in OPERATORS
        for form in operator.forms
        for dtype in ("float32", "uint8", "int8")
    ],
)
