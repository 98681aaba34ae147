"""A converter that skips its work, or botches it, is not green, and the runtime is not blamed."""

import numpy as np
import onnx
import pytest

from opgold import Onnx, Session, uniform
from opgold.runtimes.named import taking
from opgold.worker.backend import Missing, Refused

PRODUCT = Onnx("y = MatMul(x, w)", constants={"w": uniform(shape=(8, 8))})
QUANTISER = "onnxruntime.quantization"


def check(session, runtime, model=PRODUCT, **options):
    return session.check(model, inputs={"x": uniform(shape=(3, 8))}, runtime=runtime, options=options)


@pytest.mark.parametrize("variant", ["static", "dynamic"])
def test_a_quantiser_that_quantises_nothing_is_not_green(session, variant):
    results = check(session, f"{QUANTISER}:{variant}", op_types_to_quantize="Conv")
    assert (results.ok, results[0].outcome) == (False, "unavailable")
    assert "lowered nothing" in results[0].notes[-1]


def test_samples_for_calibration_can_be_given_to_check(session):
    sample = {"x": np.float32([[-1] * 8, [1] * 8, [0] * 8]) / 100}
    assert check(session, QUANTISER, calibration=[sample])[0].outcome == "wrong"


def slightly_off(model):
    from onnx import numpy_helper

    (weight,) = model.graph.initializer
    weight.CopyFrom(numpy_helper.from_array(numpy_helper.to_array(weight) * np.float32(1.002), weight.name))
    return model


@pytest.mark.parametrize("precision", ["float16", "int8"])
def test_a_precision_that_the_product_lacks_excuses_nothing(session, precision):
    (result,) = check(session, "function", function=slightly_off, precision=precision)
    assert (result.outcome, result.mismatches[0].cause) == ("wrong", "converter")


def test_a_model_that_comes_back_as_it_was_has_a_note(session):
    (same,), (other,) = (
        check(session, "onnx.version_converter", Onnx("y = Neg(x)", opset=18), opset=n) for n in (18, 19)
    )
    assert same.notes == [f"onnx.version_converter {same.version} left the model as it was."]
    assert (same.outcome, other.outcome, other.notes) == ("ok", "ok", [])


@pytest.mark.parametrize(
    ("runtime", "key", "wrong", "right"),
    [
        (QUANTISER, "op_types_to_quantize", "Matmul", "MatMul"),
        (QUANTISER, "nodes_to_quantize", "product", "node_y"),
        (QUANTISER, "extra_options", {"WeightsSymmetric": True}, {"WeightSymmetric": True}),
        ("onnxconverter-common", "op_block_list", "Softmx", "Softmax"),
        ("onnxslim", "skip_optimizations", "folding", "constant_folding"),
        ("onnxslim", "skip_fusion_patterns", "ConvBN", "FusionConvBN"),
        ("onnxsim", "skipped_optimizers", "fuse_bn", "fuse_bn_into_conv"),
    ],
)
def test_a_name_that_the_tool_would_pass_over_is_refused(session, runtime, key, wrong, right):
    named = Onnx("[node_y] y = MatMul(x, w)", constants={"w": uniform(0, 1, shape=(8, 8))})
    more = {"reduce_range": True} if runtime == QUANTISER else {}
    (result,) = check(session, runtime, named, **{key: wrong})
    assert result.bad_input
    assert f"Unknown name in the option {key}" in result.message
    assert (results := check(session, runtime, named, **{key: right}, **more)).ok, results


@pytest.mark.parametrize(("options", "raised"), [({"inline": False}, Missing), ({}, Refused)])
def test_an_option_that_a_release_lacks_is_not_its_refusal(options, raised):
    with pytest.raises(raised, match="inline"), taking(options):
        onnx.load_model_from_string(b"", inline=False)


def dangling(model):
    model.graph.node[0].input[1] = "gone"
    return model


def renaming(model):
    model.graph.input[0].name = model.graph.node[0].input[0] = "other"
    return model


@pytest.mark.parametrize(("function", "flaw"), [(dangling, "is not valid ONNX"), (renaming, "takes other")])
def test_a_product_that_no_runtime_could_take_is_the_converters_fault(session, function, flaw):
    (result,) = check(session, "function", function=function)
    assert result.outcome == "refused"
    assert f"the fault is function:onnx {result.version}'s: the converted model {flaw}" in result.notes[-1]


def write_converter(folder, operator):
    folder.mkdir(exist_ok=True)
    (folder / "chosen.py").write_text(f"OPERATOR = {operator!r}\n")
    edit = "def edit(model):\n    model.graph.node[0].op_type = chosen.OPERATOR\n    return model\n"
    (folder / "mine.py").write_text(f"import chosen\nassert open(__file__)\n{edit}")
    return f"{folder}/mine.py:edit"


def test_a_file_imports_its_own_neighbours_as_they_are_now(session, tmp_path):
    def outcome(function):
        return check(session, "function", Onnx("y = Relu(x)"), function=function)[0].outcome

    right, wrong = write_converter(tmp_path / "a", "Relu"), write_converter(tmp_path / "b", "Abs")
    assert [outcome(right), outcome(wrong), outcome(right)] == ["ok", "wrong", "ok"]
    assert outcome(write_converter(tmp_path / "a", "Sigmoid")) == "wrong"


def imports_mine(model):
    import chosen

    model.graph.node[0].op_type = chosen.OPERATOR
    return model


def test_a_package_that_is_edited_during_a_session_is_read_again(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with Session() as session:
        for operator, outcome in (("Relu", "ok"), ("Sigmoid", "wrong")):
            write_converter(tmp_path, operator)
            assert check(session, "function", Onnx("y = Relu(x)"), function=imports_mine)[0].outcome == outcome
