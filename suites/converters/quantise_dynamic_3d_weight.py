"""With a scale for each channel, dynamic quantisation of a MatMul by a 3-D weight gives a model that cannot run."""

from opgold import Case, Known, Onnx, Suite, uniform


def batched(name, per_channel, known=()):
    return Case(
        name,
        Onnx("y = MatMul(x, w)", constants={"w": uniform(shape=(2, 8, 4))}),
        inputs={"x": uniform(shape=(2, 3, 8))},
        # Without reduce_range, x86 kernels that lack VNNI saturate.
        options={"per_channel": per_channel, "reduce_range": True},
        known=known,
    )


CANNOT_RUN = Known("onnxruntime.quantization:dynamic", outcome="refused", stage="run", message="zero point")

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/25489",
    runtimes=["onnxruntime.quantization:dynamic"],
    cases=[batched("per-channel", True, CANNOT_RUN), batched("per-tensor", False)],
)
