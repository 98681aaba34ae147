import random

import flatbuffers
import numpy as np
import pytest

from opgold import uniform
from opgold.extend import Artifact
from opgold.formats.lite.file import BadModelFile, LiteFile
from opgold.zoo import quantise, trace
from support.lite_runs import converted, model_of
from support.needs import need
from support.right import right_outputs

MODEL, INPUTS = model_of(
    "a = Gemm(x, w) b = Softmax(a) c = Add(b, a) y = Gemm(c, w)",
    {"x": uniform(shape=(2, 6))},
    constants={"w": uniform(shape=(6, 6))},
)
QUANTISED = quantise(MODEL, "uint8", trace(MODEL, INPUTS), float_io=True)
CIRCLE = converted(MODEL, INPUTS, "circle")


def edited(change):
    """The Circle model, changed and packed again by Samsung's own schema."""
    try:
        from circle_schema.v0_10.circle.Model import ModelT
    except ImportError:
        need(False, "circle-schema: pip install '.[dev]'")
    model = ModelT.InitFromPackedBuf(CIRCLE.data, 0)
    change(model, model.subgraphs[0])
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"CIR0")
    return Artifact("circle", bytes(builder.Output()))


@pytest.mark.parametrize("format", ["tflite", "circle"])
@pytest.mark.parametrize("runtime", ["litert", "litert:builtin", "litert:reference", "onert"])
def test_each_runtime_runs_a_file_of_either_format(workers, tmp_path, runtime, format):
    path = tmp_path / f"my model.{format.upper()}"
    path.write_bytes(converted(MODEL, INPUTS, format).data)
    report = workers.run(runtime, Artifact(format, path=str(path)), {"x": np.asfortranarray(INPUTS["x"])})
    np.testing.assert_allclose(report.outputs["y"], right_outputs(MODEL, INPUTS)["y"], atol=1e-5)


@pytest.mark.parametrize("runtime", ["litert", "onert"])
@pytest.mark.parametrize("size", [1, 3])
def test_a_vector_is_multiplied_by_a_matrix(workers, runtime, size):
    model, inputs = model_of("y = MatMul(x, w)", {"x": [2.0] * size}, constants={"w": [[3.0]] * size})
    assert workers.run(runtime, model, inputs).outputs["y"].tolist() == [6 * size]


def test_placement_tells_what_xnnpack_took_and_left(on_litert):
    placement = on_litert("litert:xnnpack", QUANTISED, INPUTS).placement
    taken = {"QUANTIZE": 1, "FULLY_CONNECTED": 2, "ADD": 1, "DEQUANTIZE": 1}
    assert placement["accelerator"] == "XNNPACK"
    assert placement["providers"] == {
        "XNNPACK": {"nodes": 5, "partitions": 2, "operators": taken},
        "builtin": {"nodes": 1, "partitions": None, "operators": {"SOFTMAX": 1}},
    }


@pytest.mark.parametrize(
    ("runtime", "providers"),
    [("litert", {"XNNPACK", "builtin"}), ("litert:builtin", {"builtin"}), ("litert:reference", {"reference"})],
)
def test_the_other_variants_claim_no_accelerator(on_litert, runtime, providers):
    placement = on_litert(runtime, QUANTISED, INPUTS).placement
    assert (placement["accelerator"], set(placement["providers"])) == (None, providers)


@pytest.mark.parametrize("runtime", ["litert:reference", "onert"])
def test_signature(workers, tmp_path, runtime):
    path = tmp_path / "model.circle"
    path.write_bytes(converted(QUANTISED, INPUTS, "circle").data)
    answer = workers.executor(runtime).call("signature", {"path": str(path)}, 60).details["answer"]
    assert answer == {
        "inputs": [{"name": "x", "dtype": "float32", "shape": [2, 6], "step": None}],
        "outputs": [{"name": "y", "dtype": "float32", "shape": [2, 6], "step": trace(QUANTISED, INPUTS)["y/scale"]}],
    }


def test_tensors_without_names_of_their_own_are_numbered():
    def forget_names(model, graph):
        for tensor in graph.tensors:
            tensor.name = None

    file = LiteFile(edited(forget_names))
    assert (file.inputs[0].name, file.outputs[0].name) == ("input_0", "output_0")


@pytest.mark.parametrize("runtime", ["litert:builtin", "onert"])
def test_a_free_batch_size_follows_the_input(workers, runtime):
    def free_batch(model, graph):
        graph.tensors[graph.inputs[0]].shapeSignature = [-1, 6]

    inputs = {"x": uniform(shape=(5, 6)).draw("x")}
    report = workers.run(runtime, edited(free_batch), inputs)
    np.testing.assert_allclose(report.outputs["y"], right_outputs(MODEL, inputs)["y"], atol=1e-5)


@pytest.mark.parametrize(
    "inputs", [{"other": INPUTS["x"]}, {"x": INPUTS["x"].T}, {"x": INPUTS["x"].astype("int32")}], ids=str
)
def test_inputs_that_do_not_fit_are_not_blamed_on_the_runtime(workers, inputs):
    report = workers.run("onert", CIRCLE, inputs)
    assert report.status == "error"
    assert "The model takes" in report.message


def instance_norm(model, graph):
    model.operatorCodes[0].builtinCode = model.operatorCodes[0].deprecatedBuiltinCode = -2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (instance_norm, "the operator INSTANCE_NORM"),
        (lambda _, graph: setattr(graph.tensors[1], "type", -2), "the tensor type -2"),
        (lambda _, graph: setattr(graph.tensors[1], "compressionType", 1), "compression"),
        (lambda _, graph: setattr(graph.operators[0].builtinOptions, "weightsFormat", 127), "shuffled float weights"),
    ],
)
def test_litert_is_not_given_what_only_circle_has(workers, change, words):
    report = workers.run("litert:reference", edited(change), INPUTS)
    assert (report.status, report.stage) == ("refused", "convert")
    assert words in report.message


@pytest.mark.parametrize(("runtime", "format"), [("onert", "circle"), ("litert", "tflite"), ("litert", "circle")])
@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda data: data[: len(data) // 2], "truncated or damaged"),
        (lambda data: data[:-30], "truncated or damaged"),
        (lambda _: b"", "lacks the identifier"),
        (lambda _: MODEL.SerializeToString(), "lacks the identifier"),
    ],
)
def test_a_broken_file_costs_one_job_and_says_why(workers, runtime, format, damage, words):
    whole = converted(MODEL, INPUTS, format)
    report = workers.run(runtime, Artifact(format, damage(whole.data)), INPUTS)
    assert report.status != "ok"
    assert words in report.message
    assert workers.run(runtime, whole, INPUTS).status == "ok"


def test_the_wrong_ending_is_named():
    with pytest.raises(BadModelFile, match=r"holds a Circle model\. Give it the ending \.circle"):
        LiteFile(Artifact("tflite", CIRCLE.data))


def test_the_reader_meets_any_damage_with_its_own_error():
    generator, caught = random.Random(0), 0
    for _ in range(500):
        data = bytearray(CIRCLE.data)
        for _ in range(3):
            data[generator.randrange(len(data))] = generator.randrange(256)
        try:
            LiteFile(Artifact("circle", bytes(data)))
        except BadModelFile:
            caught += 1
    assert caught > 100


def test_a_rank_beyond_onerts_api_is_refused(workers):
    report = workers.run("onert", *model_of("y = Relu(x)", {"x": uniform(shape=(1, 1, 1, 1, 1, 2, 3))}))
    assert (report.status, report.message) == ("refused", "'x' has rank 7, and onert's API holds at most 6")
