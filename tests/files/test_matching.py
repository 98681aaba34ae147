"""Which input and output of a shipped model stands for which of its original's."""

import numpy as np
import pytest

from opgold.errors import BadInput
from opgold.formats.matching import match, shapes_for_both
from opgold.formats.model_file import open_model
from opgold.formats.onnx.graphs import onnx_artifact
from support.lite_files import graph, write_tflite
from support.text_models import parse


def original(inputs, outputs="float[1] y"):
    return onnx_artifact(parse(f"g ({inputs}) => ({outputs}) {{}}"))


@pytest.fixture
def shipped(tmp_path):
    def make(inputs, outputs=None, signature=None):
        outputs = outputs or {"y": ((1,), "f4")}
        body = graph(inputs | outputs, [], " ".join(inputs), " ".join(outputs))
        return open_model(write_tflite(tmp_path / "m.tflite", **{signature or "main": body}))

    return make


def pairs(links):
    return [(link.original.name, link.shipped.name, link.by, link.layout) for link in links]


def test_a_name_outranks_the_position(shipped):
    lite = shipped({"b": ((2,), "f4"), "a_1": ((2,), "f4")}, signature="run")
    found = match(original('float[2] "a.1", float[2] b'), lite)
    assert pairs(found.inputs) == [("a.1", "run_a_1:0", "name", "same"), ("b", "run_b:0", "name", "same")]


def test_other_names_go_by_position_or_else_by_shape_and_it_is_said(shipped):
    ours = original("float[2] a, float[2] b", "float[3] y, float[4] z")
    found = match(ours, shipped({"p": ((2,), "f4"), "q": ((2,), "f4")}, {"r": ((4,), "f4"), "s": ((3,), "f4")}))
    assert found.notes == (
        "The input a is matched as p by position.",
        "The input b is matched as q by position.",
        "The output y is matched as s by shape.",
        "The output z is matched as r by shape.",
    )
    assert pairs(match(ours, shipped({"p": ((2,), "f4"), "q": ((2,), "f4")}, {"y": ((3,), "f4")}), ["a=q"]).inputs) == [
        ("a", "q", "--match", "same"),
        ("b", "p", "position", "same"),
    ]


@pytest.mark.parametrize("rank", [3, 4, 5])
def test_channels_last_and_quantised_values_come_back_as_they_went(shipped, rank):
    shape = (2, 3, 4, 5, 6)[:rank]
    port = ((2, *shape[2:], 3), "int8", 1 / 128, -3)
    found = match(original(f"float{list(shape)} x", f"float{list(shape)} y"), shipped({"in": port}, {"out": port}))
    x = np.random.default_rng(rank).uniform(-0.9, 0.9, shape).astype(np.float32)
    fed = found.feed({"x": x})["in"]
    np.testing.assert_array_equal(fed[..., 1], np.rint(x[:, 1] * 128) - 3)
    np.testing.assert_allclose(found.restore({"out": fed})["y"], x, atol=1 / 256, strict=True)


def test_a_layout_that_the_shapes_leave_open_must_be_told(shipped):
    ours, theirs = original("float[1,8,8,8] x"), shipped({"x": ((1, 8, 8, 8), "f4")})
    with pytest.raises(BadInput, match="--match x=x@same or @nhwc"):
        match(ours, theirs)
    assert [match(ours, theirs, [f"x=x@{told}"]).inputs[0].layout for told in ("same", "NHWC")] == ["same", "nhwc"]
    assert match(ours, ours).notes == ()


@pytest.mark.parametrize(("theirs", "both"), [((1, 8, 6, 3), (1, 3, 8, 6)), ((-1, -1, -1, 3), (1, 3, "h", "w"))])
def test_sizes_that_the_shipped_model_fixes_hold_for_the_original(shipped, theirs, both):
    assert shapes_for_both(original("float[n,3,h,w] x"), shipped({"p": (theirs, "f4")})) == {"x": both}


def test_whole_numbers_are_narrowed_only_without_loss(shipped):
    found = match(original("int64[1] x"), shipped({"x": ((1,), "i4")}))
    assert found.feed({"x": np.int64([7])})["x"].dtype == np.int32
    with pytest.raises(BadInput, match="cannot hold"):
        found.feed({"x": np.int64([2**40])})


@pytest.mark.parametrize(
    ("theirs", "told", "message"),
    [
        ({"x": ((3,), "f4")}, [], "cannot be given the same input"),
        ({"x": ((2,), "u1")}, [], "cannot be given the same input"),
        ({"x": ((2,), "f4"), "more": ((2,), "f4")}, [], r"different inputs \(nothing against more"),
        ({"x": ((2,), "f4")}, ["z=x"], "'z'"),
        ({"x": ((2,), "f4")}, ["x=z"], "'z'"),
        ({"x": ((2,), "f4")}, ["x"], "Write NAME=OTHER"),
    ],
)
def test_what_cannot_be_matched_is_said(shipped, theirs, told, message):
    with pytest.raises(BadInput, match=message):
        match(original("float[2] x"), shipped(theirs), told)
