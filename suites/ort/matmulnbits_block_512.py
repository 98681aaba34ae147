"""MatMulNBits with blocks of 512 gives zeros or NaN, although any power of two from 16 is a valid size.

Blocks of 256 are the control.
"""

from opgold import Case, Claim, Known, Onnx, Releases, Requires, Suite, integers, uniform

HAS_OPERATOR = Requires("onnxruntime 1.16.2, for the operator", Releases.parse("onnxruntime>=1.16.2").has)


def product(block: int) -> Onnx:
    return Onnx(
        f"y = com.microsoft.MatMulNBits<K=1024, N=3, bits=4, block_size={block}>(a, w, scales)",
        constants={
            "w": integers(0, 256, shape=(3, 1024 // block, block // 2), dtype="uint8"),
            "scales": uniform(0.03, 0.07, shape=(3 * 1024 // block,)),
        },
        domains={"com.microsoft": 1},
        outputs={"y": "float[2,3]"},
    )


suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/28551",
    runtimes=["onnxruntime"],
    claim=Claim(cases=["blocks-of-512"]),
    cases=[
        Case(
            "blocks-of-512",
            product(512),
            inputs={"a": uniform(shape=(2, 1024))},
            requires=HAS_OPERATOR,
            known=[
                Known(
                    "onnxruntime>=1.16.2,<1.17", outcome="refused", stage="run", message="only block size 16, 32, 64"
                ),
                # Zeros or NaN, depending on the release and the inputs.
                Known("onnxruntime>=1.18,<1.27", outcome="wrong", mismatch=["values", "nan", "infinity"]),
                Known("onnxruntime>=1.27,<1.32", outcome="refused", stage="load", message="block sizes 16, 32, 64"),
            ],
        ),
        Case("blocks-of-256", product(256), inputs={"a": uniform(shape=(2, 1024))}, requires=HAS_OPERATOR),
    ],
)
