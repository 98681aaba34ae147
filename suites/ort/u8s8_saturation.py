"""On x86 without VNNI, a sum of two uint8 x int8 products saturates at 16 bits.

The AVX2 kernels multiply with vpmaddubsw. ONNX allows overflow only in the 32-bit total. Weights of 7 bits, which
`reduce_range=True` makes, stay clear of it. Also reported as https://github.com/microsoft/onnxruntime/issues/6004 and
https://github.com/microsoft/onnxruntime/issues/7524.
"""

import numpy as np

from opgold import Case, Known, Onnx, Requires, Suite

NO_VNNI = Requires("x86 with AVX2 but no VNNI", lambda on: on.facts.get("avx2") and not on.facts["vnni"])
SATURATES = Known("onnxruntime", outcome="wrong", mismatch="values", also="unoptimised", requires=NO_VNNI)
FUSED = Known("onnxruntime", outcome="wrong", mismatch="values", requires=NO_VNNI)  # unfused, it computes in floats
PIXELS = np.uint8([[250, 240, 3, 9], [7, 1, 255, 230]])
LINEAR = "y = QLinear{}(x, step, zero, w, step, w_zero, y_step, y_zero)"
QDQ = """
    x_real = DequantizeLinear(x, step, zero)
    w_real = DequantizeLinear(w, step, w_zero)
    y_real = {}(x_real, w_real)
    y = QuantizeLinear(y_real, y_step, y_zero)
"""


def weights(largest):
    return np.int8([[largest, -2], [largest - 7, 5], [1, -largest], [-4, 9 - largest]])


def product(name, largest, **fields):
    return Case(
        name, Onnx("y = MatMulInteger(x, w)", constants={"w": weights(largest)}), inputs={"x": PIXELS}, **fields
    )


def requantised(name, text, largest, **fields):
    w, x = weights(largest), PIXELS
    if "Conv" in text:
        w, x = w.T.reshape(2, 4, 1, 1), x.T.reshape(1, 4, 1, 2)
    constants = {
        "step": 1.0,
        "zero": np.uint8(0),
        "w": w,
        "w_zero": np.int8(0),
        "y_step": 512.0,
        "y_zero": np.uint8(128),
    }
    return Case(name, Onnx(text, constants=constants), inputs={"x": x}, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/16105",
    runtimes=["onnxruntime"],
    cases=[
        requantised("conv", LINEAR.format("Conv"), 127, known=[SATURATES]),
        requantised("conv-7-bits", LINEAR.format("Conv"), 63),
        product("matmul", 127, known=[SATURATES]),
        product("matmul-7-bits", 63),
        requantised("qlinear-matmul", LINEAR.format("MatMul"), 127, known=[SATURATES]),
        requantised("qlinear-matmul-7-bits", LINEAR.format("MatMul"), 63),
        requantised("qdq-conv", QDQ.format("Conv"), 127, known=[FUSED]),
        requantised("qdq-conv-7-bits", QDQ.format("Conv"), 63),
        requantised("qdq-gemm", QDQ.format("Gemm"), 127, known=[FUSED]),
        requantised("qdq-gemm-7-bits", QDQ.format("Gemm"), 63),
        requantised("qdq-matmul", QDQ.format("MatMul"), 127, known=[FUSED]),
        requantised("qdq-matmul-7-bits", QDQ.format("MatMul"), 63),
    ],
)
