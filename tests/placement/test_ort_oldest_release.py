"""The backend on the oldest release that it supports, whose binding and log differ the most."""

import ml_dtypes
import numpy as np

from opgold import Onnx
from opgold.runtimes.onnxruntime.placement import placement_of
from support.ort_logs import COREML, CPU
from support.ort_workers import worker_fixture

X = {"x": np.ones((1, 1, 4), np.float32)}

oldest = worker_fixture("onnxruntime==1.15.0")


def test_a_disabled_optimiser_does_not_run(oldest):
    def nodes(**options):
        model = Onnx("a = Mul(x, two) y = MatMul(a, x)", constants={"two": 2.0})
        log = oldest.run(model, {"x": np.ones((2, 2), np.float32)}, verbose=True, **options).log
        return placement_of(COREML, log)["providers"][CPU]["nodes"]

    assert (nodes(), nodes(disabled_optimizers=["MatMulScaleFusion"])) == (1, 2)


def test_a_kernel_from_a_later_opset_is_excused_and_one_for_another_type_is_not(oldest):
    later = oldest.run(Onnx("y = AveragePool<kernel_shape=[2]>(x)", opset=19), X)
    absent = oldest.run("y = Max(x, x)", {"x": np.ones(1, np.int16)})
    assert [(report.status, report.predates) for report in (later, absent)] == [("refused", True), ("refused", False)]


def test_bfloat16_comes_out_but_cannot_go_in(oldest):
    assert oldest.run("y = Cast<to=16>(x)", X).outputs["y"].tolist() == [[[1, 1, 1, 1]]]
    report = oldest.run("y = Cast<to=1>(x)", {"x": np.ones(1, ml_dtypes.bfloat16)})
    assert report.status == "unavailable"
    assert "cannot take the bfloat16 tensor 'x' in release 1.15.0" in report.message


def test_an_error_raised_inside_the_binding_is_not_a_refusal(oldest):
    kind = "optional(seq(float[1]))"
    model = Onnx("y = Identity(x)", inputs={"x": kind}, outputs={"y": kind}).build(X)
    assert oldest.run(model, {"x": [np.ones(1, np.float32)]}).status == "unavailable"
