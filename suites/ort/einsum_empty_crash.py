"""Einsum over an empty axis divides by zero, where the answer is the empty sum, 0.

The link is a proposed fix for every empty input. Division by zero does not trap on ARM64.
"""

from opgold import Case, Known, Onnx, Suite, uniform


def case(name, size, **fields):
    inputs = {"a": uniform(shape=(size, 4)), "b": uniform(shape=(4, size, 2))}
    return Case(name, Onnx('y = Einsum<equation="ij,jik->k">(a, b)'), inputs=inputs, **fields)


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/23379",
    runtimes=["onnxruntime"],
    cases=[
        case(
            "empty-axis",
            0,
            known=[
                Known(
                    "onnxruntime>=1.15",
                    outcome="crash",
                    stage="run",
                    signal="SIGFPE",
                    arch="x86_64",
                    also="unoptimised",
                )
            ],
        ),
        case("three-rows", 3),
    ],
)
