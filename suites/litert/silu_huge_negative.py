"""XNNPACK's x * sigmoid(x) is NaN for a huge negative x.

Its sigmoid for AVX-512 lets the range reduction overflow. The other kernels cut large inputs off.
"""

from opgold import Case, Known, Onnx, Requires, Suite

AVX512 = Requires("x86 with AVX-512", lambda on: on.facts.get("avx512"))
SILU = Onnx("gate = Sigmoid(x)  y = Mul(x, gate)")

suite = Suite(
    issue="https://github.com/tensorflow/tensorflow/issues/120305",
    runtimes=["litert"],
    cases=[
        Case(
            "huge",
            SILU,
            inputs={"x": [-1e30, -3.0, 2.0, -5e29]},
            known=[Known("litert", outcome="wrong", mismatch="nan", also="xnnpack", requires=AVX512)],
        ),
        Case("moderate", SILU, inputs={"x": [-5.0, -3.0, 2.0, 5.0]}),
    ],
)
