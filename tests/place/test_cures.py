"""Each cure that is printed does what it says."""

import pytest

from opgold import Session
from opgold.extend import Unavailable
from opgold.formats.generated_inputs import Sizes
from opgold.suite.target import Runtime, Target
from support.needs import need
from support.placing import figures, flags_of, left, ones, write_convolution
from support.runs import run_opgold
from support.text_models import save

INT64 = "--option=provider_options.enableInt64=1"
NEEDS_BOTH = (
    """g (float[n,?] x) => (float[a,b] y) {e = Erf(x) s = Shape(e) r = Reshape(e, s) p = Slice(r, i, j) y = Tanh(p)}"""
)


def test_the_flags_of_each_cure_give_the_placement_that_it_names(tmp_path):
    model = save(tmp_path / "m.onnx", NEEDS_BOTH, i=ones(1, dtype="int64") * 0, j=ones(1, dtype="int64"))
    ask = ["place", model, "--on=coreml"]
    cures = run_opgold(*ask).record["details"]["cures"]
    assert [cure.partition(",")[0] for cure in cures] == [
        "fix its sizes",
        "use MLProgram",
        "fix its sizes and use MLProgram",
    ]
    for cure in cures:
        placed = run_opgold(*ask, *flags_of(cure)).record["placement"]
        taken = placed["providers"]["CoreMLExecutionProvider"]["nodes"]
        assert f"for {taken} of {taken + len(placed['left'])} nodes" in cure
    assert not placed["left"]


def test_a_change_that_does_not_help_is_no_cure(place):
    result = place("(float[n,4] x) => (float[n,4] y) {a = Tanh(x) y = Hardmax(a)}", "coreml")
    assert figures(result) == (1, 2, 1)
    assert "cures" not in result.details


def test_a_batch_is_fixed_by_name_or_by_shape(place):
    text = "(float[batch,4] x, float[batch,4] z) => (float[batch,4] y) {y = Add(x, z)}"
    assert place(text, "nnapi").details["cures"] == ["fix its sizes, for 1 of 1 node in 1 partition: --dim=batch=1"]
    for sizes in (Sizes({"batch": 1}), Sizes(shapes={"x": (3, 4)})):
        assert figures(place(text, "nnapi", sizes=sizes)) == (1, 1, 1)


def test_float32_cures_float16_where_nothing_else_does(place):
    half, single = (f"({kind}[2] x) => ({kind}[2] y) {{y = Tanh(x)}}" for kind in ("float16", "float"))
    for on, release in (("nnapi", None), ("coreml", "1.22.1")):
        assert place(half, on, release=release).details["cures"] == ["use the float32 model"]
        assert not left(place(single, on, release=release))


def test_a_cure_that_dynamic_sizes_hide_is_named_with_them(place):
    result = place("(float16[n,4] x) => (float16[n,4] y) {y = Tanh(x)}", "nnapi")
    assert left(result) == {"Tanh": "An input has a dynamic shape"}
    assert result.details["cures"] == ["fix its sizes and use the float32 model"]


@pytest.mark.parametrize(
    ("on", "given", "cure", "cured"),
    [("nnapi", "int8", "quantise its activations to uint8", "uint8"), ("coreml", "uint8", "use the float", "float32")],
)
def test_another_type_cures_a_quantised_model(place, tmp_path, on, given, cure, cured):
    said = place(write_convolution(tmp_path / "given.onnx", given), on).details["cures"][-1]
    assert said.startswith(cure)
    assert not left(place(write_convolution(tmp_path / "cured.onnx", cured), on))


def test_webgpu_answers_as_a_run_does_and_says_why_it_left_each_node(engine, place, tmp_path):
    try:
        engine.connect(Target(Runtime.parse("onnxruntime:webgpu")))
    except Unavailable as absence:
        need(False, f"onnxruntime:webgpu: {absence}")
    text = """g (float[n,4] x, float[1,1,1,1] c) => (float[n,4,n,4] y) {
        a = Tanh(x) b = Hardmax(a) s = Shape(b) t = Concat<axis=0>(s, s) r = Tile(c, t) y = Add(b, r)}"""
    model = save(tmp_path / "m.onnx", text)
    result = place(model, "webgpu")
    with Session() as session:
        (run,) = session.check(model, runtime="onnxruntime:webgpu")
    gpu = "WebGpuExecutionProvider"
    assert result.placement["providers"][gpu] == run.placement["providers"][gpu]
    assert (result.predicted, result.ran, result.verdict) == (False, False, "pass")
    assert [each["node"] for each in result.placement["left"]] == ["b", "t"]
    assert "no kernel" in left(result)["Hardmax"]
    assert [flags_of(cure) for cure in result.details["cures"]] == [["--dim=n=1"], [INT64]]
    assert left(place(model, "webgpu", options={"provider_options": {"enableInt64": 1}})).keys() == {"Hardmax"}
    assert left(place(model, "webgpu", sizes=Sizes({"n": 1}))).keys() == {"Hardmax"}
    # Loading this is fine. Only a run would find the index out of range.
    out_of_range = "(float[2] x) => (float[1] y) {h = Hardmax(x) y = GatherElements(h, i)}"
    assert place(out_of_range, "webgpu", i=ones(1, dtype="int64") * 9).outcome == "ok"
