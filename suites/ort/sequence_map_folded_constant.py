"""A constant that is folded inside SequenceMap's body is defined twice once the operator is inlined.

Also reported as https://github.com/microsoft/onnxruntime/issues/16296.
"""

from opgold import Case, Known, Onnx, Suite

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/pull/16330",
    runtimes=["onnxruntime"],
    cases=[
        Case(
            "constant-in-body",
            Onnx(
                """
                items = SequenceConstruct(a, b)
                mapped = SequenceMap(items) <
                    body = scale (float[2] item) => (float[2] scaled) {
                        two = Constant<value_float=2.0>()
                        four = Add(two, two)
                        scaled = Mul(item, four)
                    }
                >
                y = ConcatFromSequence<axis=0>(mapped)
                """,
                outputs={"y": "float[4]"},
            ),
            inputs={"a": [1.0, 2.0], "b": [3.0, 4.0]},
            expected={"y": [4.0, 8.0, 12.0, 16.0]},
            known=[Known("onnxruntime<1.16", outcome="refused", stage="load", message="Duplicate definition of name")],
        ),
    ],
)
