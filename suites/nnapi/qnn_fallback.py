"""On a Qualcomm NPU without float16, float nodes fall back to the CPU, and a float Conv fails to load.

These are the questions of fallback.py, put to each chip: which nodes reach the NPU, and whether one must quantise.
The answers come from Qualcomm's compiler and simulator, through QNN. It names no issue, since a pass here says nothing
about NNAPI. Run it with a device such as --device htp-sm7325.
"""

from functools import partial

import numpy as np

from opgold import Case, Known, Onnx, Placement, Refusal, Requires, Suite, uniform

FLOATS = Requires("an NPU with float16", lambda on: on.facts["npu_float16"])
INTEGERS_ONLY = Requires("an NPU without float16", lambda on: not on.facts["npu_float16"])
NO_FALLBACK = {"session_config": {"session.disable_cpu_ep_fallback": "1"}}
QUANTISE_ON_NPU = {"provider_options": {"offload_graph_io_quantization": 0}}
SHAPE = (1, 2, 4, 4)
WEIGHTS = np.array([[93, -61], [29, 127], [-127, 70]]).reshape(3, 2, 1, 1)
WEIGHT_SCALE = np.float32(2**-10)  # so fine that the 16-bit form is clear of suites/qnn/conv_uint16_coarse.py
ALL = Placement(takes="all", partitions=1)
REFUSED_TYPE = Placement(takes="none", reason="Failed to add node")


def quantised(dtype, *steps, batch=1):
    """Each step between a Dequantize and a Quantize, on one grid from -4 to 4. Weights have 8 bits in both forms."""
    levels = np.iinfo(dtype).max + 1
    grid = {"scale": np.float32(8 / levels), "zero": np.array(levels // 2, dtype)}
    weights = {"w8": (WEIGHTS + 128).astype("uint8"), "w_scale": WEIGHT_SCALE, "w_zero": np.uint8(128)}
    has_weights = any("w)" in step for step in steps)
    lines = ["w = DequantizeLinear(w8, w_scale, w_zero)"] * has_weights + ["q0 = QuantizeLinear(x, scale, zero)"]
    for at, step in enumerate(steps):
        lines += [
            f"d{at} = DequantizeLinear(q{at}, scale, zero)",
            f"r{at} = {step.format(f'd{at}')}",
            f"q{at + 1} = QuantizeLinear(r{at}, scale, zero)",
        ]
    lines.append(f"y = DequantizeLinear(q{len(steps)}, scale, zero)")
    constants = grid | (weights if has_weights else {})
    return Onnx("\n".join(lines), constants=constants, inputs={"x": f"float[{batch}, 2, 4, 4]"}, opset=21)


ADD, CONV, ERF = "Add({0}, {0})", "Conv({0}, w)", "Erf({0})"  # QNN has no Erf
WHOLE, SPLIT = quantised("uint8", CONV, ADD), quantised("uint8", ADD, ERF, ADD)
EDGES = ("QuantizeLinear", "DequantizeLinear")

case = partial(Case, inputs={"x": uniform(-2, 2, shape=SHAPE)})

suite = Suite(
    runtimes=["onnxruntime:qnn"],
    cases=[
        *(
            Case(
                f"{dtype}-{name}",
                Onnx("a = Mul(x, x)  y = Add(a, x)"),
                inputs={"x": uniform(shape=SHAPE, dtype=dtype)},
                placement=placement,
                requires=chips,
            )
            for dtype in ("float32", "float16")
            for name, placement, chips in (("is-taken", ALL, FLOATS), ("falls-back", REFUSED_TYPE, INTEGERS_ONLY))
        ),
        *(
            case(f"{dtype}-is-taken", quantised(dtype, CONV, ADD), options=QUANTISE_ON_NPU, placement=ALL)
            for dtype in ("uint8", "uint16")
        ),
        case(
            "the-edges-are-quantised-on-the-cpu",
            WHOLE,
            placement=Placement(takes="some", partitions=1, fallback=EDGES, reason="configured to not take Q nodes"),
        ),
        case(
            "the-rest-goes-to-the-cpu",
            SPLIT,
            options=QUANTISE_ON_NPU,
            placement=Placement(takes="some", partitions=2, fallback=("Erf", *EDGES), reason="`Erf` are not supported"),
        ),
        case(
            "a-dynamic-batch-sends-everything-to-the-cpu",
            quantised("uint8", CONV, ADD, batch="N"),
            options=QUANTISE_ON_NPU,
            placement=Placement(takes="none", reason="Cannot get shape"),
        ),
        case("no-fallback-is-needed", WHOLE, options=QUANTISE_ON_NPU | NO_FALLBACK, placement=ALL),
        case(
            "fallback-is-refused",
            SPLIT,
            options=QUANTISE_ON_NPU | NO_FALLBACK,
            expected=Refusal(stage="load", message="fallback to CPU EP has been explicitly disabled"),
        ),
        # QNN claims the Conv, has it turned to channels-last, and only then finds that the chip has no floats.
        case(
            "float-conv",
            Onnx("y = Conv(x, w)", constants={"w": WEIGHTS.astype("float32") * WEIGHT_SCALE}),
            placement=[Placement(takes="none", requires=INTEGERS_ONLY), ALL],
            known=Known(
                "onnxruntime:qnn>=2.4",
                outcome="refused",
                stage="load",
                message="but was not selected by that EP",
                device="htp-sm7325",
            ),
        ),
    ],
)
