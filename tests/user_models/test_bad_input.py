"""Each bad file or flag gets one message, which names the file and the cause."""

import gzip
import io
import os
import pickle
import random
import zipfile

import ml_dtypes
import numpy as np
import onnx
import pytest
from numpy.lib import format as npy
from onnx import numpy_helper

from opgold.extend import BadInput, Limits
from opgold.formats.generated_inputs import Sizes
from support.runs import run_opgold
from support.text_models import check, data_of, parse, save

f32 = np.float32
ADD = "g (float[n,2] left, float[n,2] right) => (float[n,2] y) { y = Add(left, right) }"
WHOLE = parse(ADD).SerializeToString()
LFS = b"version https://git-lfs.github.com/spec/v1\noid sha256:" + b"0" * 64 + b"\nsize 90000000\n"


def read(path, **options):
    return data_of(path, **options)


def complaint(path, **options):
    with pytest.raises(BadInput) as raised:
        read(path, **options)
    assert "\n" not in str(raised.value)
    return str(raised.value)


@pytest.mark.parametrize("suffix", [".onnx", ".tflite"])
@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"", "is empty"),
        (LFS, "Git LFS pointer"),
        (b"\xef\xbb\xbf\r\n<!DOCTYPE html><html>", "HTML"),
        (b'{"error": "Not found"}', "JSON"),
        (gzip.compress(WHOLE, mtime=0), "gzip"),
        (b"PK\x03\x04....", "ZIP"),
        (pickle.dumps({}), "pickle"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_files_that_are_no_model(tmp_path, suffix, content, words):
    path = tmp_path / f"mon modèle{suffix}"
    path.write_bytes(content)
    assert complaint(path).startswith(f"{path} is ")
    assert words in complaint(path).removeprefix(str(path))


def test_a_model_cut_anywhere_is_truncated(tmp_path):
    model = parse(ADD)
    del model.opset_import[1:]
    whole, path = model.SerializeToString(), tmp_path / "m.onnx"
    for size in range(1, len(whole)):
        path.write_bytes(whole[:size])
        assert "truncated" in complaint(path).removeprefix(str(path))


def test_a_model_with_damaged_bytes_is_never_opgolds_own_failure(session, tmp_path):
    text = "g (int64[n] i, float[2] x) => (float[n,2] y) { t = Gather<axis=0>(w, i) c = Cast<to=1>(t) y = Add(c, x) }"
    whole, choose = parse(text, w=np.ones((3, 2), f32)).SerializeToString(), random.Random(0)
    for _ in range(300):
        damaged = bytearray(whole)
        damaged[choose.randrange(len(whole))] = choose.choice([choose.randrange(256), choose.randrange(20)])
        (tmp_path / "m.onnx").write_bytes(damaged)
        result = check(session, tmp_path / "m.onnx")
        assert result.outcome != "error" or result.bad_input, result.log


def test_one_bad_model_among_good_ones_costs_only_itself(tmp_path):
    save(tmp_path / "good.onnx", ADD)
    (tmp_path / "bad.onnx").write_bytes(LFS)
    (tmp_path / "gone.onnx").symlink_to("nowhere")
    run = run_opgold("check", tmp_path)
    assert (run.status, run.by_case("outcome")) == (2, {"bad.onnx": "error", "gone.onnx": "error", "good.onnx": "ok"})
    assert run.output.count("Git LFS pointer") == run.output.count("is a link to nowhere") == 1


def with_external_data(folder, location="w.bin", **entries):
    model = parse("g (float[4] x) => (float[4] y) { y = Add(x, k) }", k=np.ones(4, f32))
    tensor = model.graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = onnx.TensorProto.EXTERNAL
    for key, value in {"location": location, **entries}.items():
        tensor.external_data.add(key=key, value=str(value))
    folder.mkdir(exist_ok=True)
    (folder / "m.onnx").write_bytes(model.SerializeToString())
    return folder / "m.onnx"


@pytest.mark.parametrize(
    ("content", "entries", "words"),
    [
        (None, {}, "w.bin is missing"),
        (bytes(15), {}, "w.bin is truncated"),
        (bytes(16), {"offset": 1}, "w.bin is truncated"),
        (LFS, {}, "w.bin is a Git LFS pointer"),
        (bytes(16), {"length": 8}, "m.onnx does not say properly"),
        (bytes(16), {"offset": "x"}, "m.onnx does not say properly"),
    ],
)
def test_external_data_that_is_not_whole(tmp_path, content, entries, words):
    if content:
        (tmp_path / "w.bin").write_bytes(content)
    assert words in complaint(with_external_data(tmp_path, **entries))


@pytest.mark.parametrize("location", ["../w.bin", "..\\w.bin", "{}/w.bin", "link.bin", "up/w.bin"])
def test_external_data_outside_the_folder(tmp_path, location):
    (tmp_path / "w.bin").write_bytes(bytes(16))
    path = with_external_data(tmp_path / "m", location.format(tmp_path))
    (tmp_path / "m/link.bin").symlink_to("../w.bin")
    (tmp_path / "m/up").symlink_to("..")
    assert "outside its folder" in complaint(path)


def saved(save_to, *arrays, **named):
    buffer = io.BytesIO()
    save_to(buffer, *arrays, **named)
    return buffer.getvalue()


def proto(array, name=""):
    return numpy_helper.from_array(array, name).SerializeToString()


ROW = f32([[1, 2], [3, 4]])
HUGE_HEADER = saved(npy.write_array_header_1_0, {"descr": "<f4", "fortran_order": False, "shape": (10**10, 2)})


@pytest.mark.parametrize(
    ("flag", "content"),
    [
        ("left=a.npy", saved(np.save, ROW)),
        ("left=a.npy", saved(np.save, np.asfortranarray(ROW.astype(">f4")))),
        ("left.npy", saved(np.save, ROW)),
        ("a é.npz", saved(np.savez_compressed, left=ROW)),
        ("a.npz", saved(np.savez, ROW)),
        ("left=a.npz", saved(np.savez, other=-ROW, left=ROW)),
        ("a=b.pb", proto(ROW, "left")),
        ("left=a.pb", proto(ROW, "named otherwise")),
        ("left=[[1, 2], [3, 4.0]]", None),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_every_way_of_giving_an_input(tmp_path, monkeypatch, flag, content):
    monkeypatch.chdir(tmp_path)
    if content:
        (tmp_path / flag.removeprefix("left=")).write_bytes(content)
    left = read(save(tmp_path / "m.onnx", ADD), inputs=(flag,)).inputs["left"]
    assert (left.dtype, left.tolist()) == (f32, ROW.tolist())


def test_a_data_set_may_hold_numpy_files_with_strings_and_bfloat16(session, tmp_path):
    text = "g (string[2] s, bfloat16[2] b) => (int64[2] n, float[2] f) { n = Cast<to=7>(s) f = Cast<to=1>(b) }"
    save(tmp_path / "model.onnx", text)
    (data := tmp_path / "test_data_set_0").mkdir()
    np.save(data / "input_0.npy", np.array(["7", "-12"]))
    np.save(data / "input_1.npy", np.array([1.5, -2], ml_dtypes.bfloat16))
    np.savez(data / "outputs.npz", n=[7, -12], f=f32([1.5, -2]))
    result = check(session, tmp_path)
    assert (result.outcome, result.golden) == ("ok", "files"), result.message
    result = check(session, tmp_path, inputs={"s": ["1", "2"]})
    assert (result.outcome, result.golden, result.outputs["n"].tolist()) == ("ok", "oracle", [1, 2])


@pytest.mark.parametrize(
    ("flag", "content", "words"),
    [
        ("a.npz", saved(np.savez, lfet=ROW), "Did you mean 'left'"),
        ("a.pb", proto(ROW, "rihgt"), "Did you mean 'right'"),
        ("a.npy", saved(np.save, ROW), "does not say which input"),
        ("left=a.npy", saved(np.save, ROW.astype(float)), "is float64[2,2], but the model takes float32[n,2]"),
        ("left=a.npy", saved(np.save, ROW.ravel()), "is float32[4], but the model takes float32[n,2]"),
        ("left=a.npy", saved(np.save, ROW)[:-1], "truncated"),
        ("left=a.npy", saved(np.save, np.array([{}])), "pickle"),
        ("left=a.npy", pickle.dumps(ROW), "pickle"),
        ("a.npz", saved(np.savez, left=np.array([{}])), "pickle"),
        ("a.npz", saved(np.savez, left=ROW)[:-30], "truncated"),
        ("a.npz", saved(np.savez), "holds no array"),
        ("left=a.npy", HUGE_HEADER, "--max-tensor-mb"),
        ("a.pb", onnx.TensorProto(dims=[10**10, 2], data_type=1).SerializeToString(), "--max-tensor-mb"),
        ("a.pb", proto(ROW)[:-1], "truncated"),
        ("a.pb", LFS, "Git LFS pointer"),
        ("a.pkl", pickle.dumps(ROW), "Save it as .npy"),
        ("left=a.npy", None, "No such file"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_inputs_that_cannot_be_used(tmp_path, monkeypatch, flag, content, words):
    monkeypatch.chdir(tmp_path)
    name = flag.removeprefix("left=")
    if content:
        (tmp_path / name).write_bytes(content)
    message = complaint(save(tmp_path / "m.onnx", ADD), inputs=(flag,))
    assert name in message
    assert words in message


def test_a_packed_array_is_refused_by_its_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        archive.writestr("left.npy", HUGE_HEADER)
    assert "76,294 MB" in complaint(save(tmp_path / "m.onnx", ADD), inputs=(str(tmp_path / "a.npz"),))


@pytest.mark.parametrize("value", ["[1.5]", "[300]", "[[1], [1, 2]]", '["a"]', "one", "null", "{}", "[" * 5000])
def test_a_written_value_must_fit_exactly(tmp_path, value):
    path = save(tmp_path / "m.onnx", "g (int8[1] x) => (int8[1] y) { y = Neg(x) }")
    assert complaint(path, inputs=(f"x={value}",)).startswith("--input x=")


@pytest.mark.parametrize(
    "text",
    [
        "g (float[100000,100000] x) => (float y) { y = ReduceSum<keepdims=0>(x) }",
        "g () => (float y) <int64[2] s = {100000, 100000}> { x = ConstantOfShape(s) y = ReduceSum<keepdims=0>(x) }",
    ],
)
def test_a_huge_tensor_is_refused(tmp_path, text):
    assert "38,147 MB, and the limit for a tensor is 2,048 MB" in complaint(save(tmp_path / "m.onnx", text))


def test_the_tensor_limit_can_be_moved(tmp_path):
    path, sizes = save(tmp_path / "m.onnx", ADD), Sizes(dims={"n": 200_000})
    assert "--max-tensor-mb" in complaint(path, sizes=sizes, limits=Limits(max_tensor_mb=1))
    assert read(path, sizes=sizes, limits=Limits(max_tensor_mb=2)).inputs["left"].shape == (200_000, 2)


def nested(depth):
    body = "y0 = Neg(x)"
    for level in range(depth):
        other = f"e () => (float[1] z{level}) {{ z{level} = Abs(x) }}"
        body = f"y{level + 1} = If(c) <then_branch = t () => (float[1] y{level}) {{ {body} }}, else_branch = {other}>"
    return f"g (float[1] x, bool c) => (float[1] y{depth}) {{ {body} }}"


def test_nesting_is_limited(session, tmp_path, monkeypatch):
    path = save(tmp_path / "m.onnx", nested(25))
    assert "more than 24 deep" in complaint(path)
    monkeypatch.setenv("OPGOLD_LIMITS_MAX_NESTING", "25")
    assert check(session, path, inputs={"c": True}).outcome == "ok"
    endless = """g (float x) => (float y) { y = local.F(x) }
        <domain: "local", opset_import: ["local": 1]> F (a) => (b) { b = local.F(a) }"""
    assert "calls itself" in complaint(save(path, endless))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_limits_come_from_settings_as_editors_save_them(tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(tmp_path)
    settings = tmp_path / "pyproject.toml"
    settings.write_bytes("[tool.opgold.limits]\r\nmax-nesting = 3\r\nmax-tensor-mb = 5\r\n".encode(encoding))
    assert Limits.configured(max_tensor_mb=9) == Limits(max_nesting=3, max_tensor_mb=9)
    settings.write_bytes('[tool.opgold.limits]\nmax-nesting = "deep"'.encode(encoding))
    with pytest.raises(BadInput, match=r"max-nesting must be a whole number.*pyproject\.toml"):
        Limits.configured()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--dim", "nn=1"], "Did you mean 'n'"),
        (["--dim", "n=-1"], "as in --dim batch=1"),
        (["--shape", "lef=1x2"], "Did you mean 'left'"),
        (["--ignore-output", "yy"], "Did you mean 'y'"),
    ],
)
def test_a_mistyped_flag_is_one_line(tmp_path, flags, words):
    run = run_opgold("check", save(tmp_path / "m.onnx", ADD), *flags)
    assert (run.status, len(run.output.splitlines())) == (2, 1), run.output
    assert words in run.output


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="only Linux has a disk that is always full")
def test_a_full_disk(tmp_path):
    run = run_opgold("check", save(tmp_path / "m.onnx", ADD), "--results", "/dev/full")
    assert run.status == 2
    assert "Cannot write /dev/full: No space left on device. Free some space" in run.output
