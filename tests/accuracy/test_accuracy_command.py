"""`opgold accuracy` and `opgold.accuracy`, as users call them."""

import inspect
import subprocess
import sys
import tracemalloc
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

import opgold
from opgold import OpgoldError, Tolerance
from opgold.accuracy.pointer import pointer
from opgold.accuracy.request import Request
from opgold.accuracy.study import measure
from opgold.formats import convert
from opgold.formats.model_file import open_model
from opgold.formats.onnx.graphs import onnx_artifact
from opgold.sources.user_models import UserOptions
from support.needs import need
from support.runs import run_opgold
from support.shipped import make_packages, to_ort
from support.shrunk import convnet, net_of, transformer


@pytest.fixture
def net(tmp_path):
    net = convnet(tmp_path, samples=4)
    net.save()
    net.save_samples()
    return net


def accuracy(net, shipped, *more):
    return run_opgold("accuracy", "original.onnx", shipped.name, *more, cwd=net.folder)


def test_a_sound_model_passes_with_the_figures_that_numpy_gives(net):
    import onnxruntime

    shipped = net.quantised()
    done = accuracy(net, shipped, "--inputs", "samples", "--min-sqnr", 20, "--min-top1", 0.7)
    assert (done.status, done.record["outcome"], done.record["verdict"]) == (0, "ok", "pass"), done.output
    session = onnxruntime.InferenceSession(shipped)
    got = np.concatenate([session.run(None, sample)[0] for sample in net.samples]).astype(float)
    want = net.values("y")[:, 0].astype(float)
    each = 10 * np.log10((want**2).sum(1) / ((got - want) ** 2).sum(1))
    figures = done.record["accuracy"]["outputs"]["y"]
    assert figures["sqnr_db"] == pytest.approx(10 * np.log10((want**2).sum() / ((got - want) ** 2).sum()))
    assert figures["cosine"] == pytest.approx((got * want).sum() / np.linalg.norm(got) / np.linalg.norm(want))
    assert figures["max_error"] == pytest.approx(np.abs(got - want).max())
    assert figures["top1"] == np.mean(got.argmax(1) == want.argmax(1))
    assert figures["worst_sample"] == f"{each.argmin()}.npz"
    assert done.record["accuracy"]["shipped_bytes"] == shipped.stat().st_size
    for words in (
        "speed-up",
        "over original.onnx on onnxruntime",
        "on disk",
        "SQNR >= 20 dB and top-1 agreement >= 0.7",
    ):
        assert words in done.output
    assert "generated" not in done.output


def test_a_ruined_model_is_wrong_with_no_limit_and_is_still_timed(net):
    done = accuracy(net, net.quantised(ranges={"r2": (0, 0.1)}))
    assert (done.status, done.record["outcome"], done.record["accuracy"]["culprit"]) == (1, "wrong", "node_c2")
    for words in ("Warning: the inputs were generated", "plainly broken", "speed-up", "nodes_to_exclude=['node_c2'"):
        assert words in done.output
    assert done.record["rerun"].startswith("opgold accuracy original.onnx int8.onnx")


def test_compare_points_here_for_a_shrunk_model_and_takes_the_same_limits(net):
    original, int8, fp16 = (open_model(path) for path in (net.save(), net.quantised(), net.halved()))
    pairs = [(original, int8), (original, fp16), (original, original), (int8, int8), (fp16, original)]
    assert [bool(pointer(*pair, ("a", "b"))) for pair in pairs] == [True, True, False, False, False]
    done = run_opgold("compare", "original.onnx", "int8.onnx", "--min-sqnr=15", "--seconds=0.05", cwd=net.folder)
    assert done.records[1]["outcome"] in ("ok", "slow")
    assert "ratio" in done.records[1]["timing"][0]
    assert "opgold accuracy original.onnx int8.onnx" in done.output


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--inputs", "nowhere"], "does not exist"),
        (["--min-top1", 98], "a share, such as 0.98"),
        (["--rtol", 0.1], "--rtol is not an option of accuracy"),
        (["--runtime", "onnxsim"], "is a converter"),
    ],
)
def test_bad_usage(net, arguments, words):
    done = accuracy(net, net.save(), *arguments)
    assert (done.status, done.records) == (2, [])
    assert words in done.output


def test_the_function_gives_a_frame_and_survives_the_import_of_its_package(net):
    frame = opgold.accuracy(net.save(), net.quantised(ranges={"c3": (-300, 300)}), inputs=net.samples, min_sqnr=20)
    assert frame["kind"].tolist() == ["output"] + ["layer"] * 9
    assert frame[frame["culprit"]]["name"].tolist() == ["node_c3"]
    assert (frame.attrs["ok"], frame.attrs["outcome"], frame.attrs["cause"]) == (False, "wrong", "coarse scale")
    assert inspect.isfunction(opgold.accuracy)
    script = "import opgold.accuracy.study, opgold, inspect; assert inspect.isfunction(opgold.accuracy)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_samples_in_each_form_give_the_same_figures(net, session):
    shipped, folder = net.quantised(), net.folder
    for index, sample in enumerate(net.samples):
        (data_set := folder / "sets" / f"test_data_set_{index}").mkdir(parents=True)
        onnx.save_tensor(numpy_helper.from_array(sample["x"]), data_set / "input_0.pb")
        (folder / "arrays").mkdir(exist_ok=True)
        np.save(folder / "arrays" / f"image {index}.npy", sample["x"])
    (folder / "arrays" / "cat.jpg").touch()
    results = [net.measure(session, shipped, inputs=folder / name) for name in ("samples", "sets", "arrays")]
    assert len({each.accuracy["outputs"]["y"]["sqnr_db"] for each in results}) == 1
    assert [each.accuracy["samples"] for each in results] == [4, 4, 4]
    assert "Did not use cat.jpg" in results[2].notes[0]


def test_bad_samples_are_named_before_anything_runs(tmp_path):
    net = transformer(tmp_path)
    path, folder = net.save(), net.save_samples()
    np.savez(folder / "9.npz", x=net.samples[0]["x"])
    with pytest.raises(OpgoldError, match=r"9\.npz lacks the input padding"):
        opgold.accuracy(path, path, inputs=folder)
    (folder / "9.npz").write_bytes(b"PK\3\4")
    with pytest.raises(OpgoldError, match=r"9\.npz is truncated"):
        opgold.accuracy(path, path, inputs=folder)
    (empty := tmp_path / "empty").mkdir()
    with pytest.raises(OpgoldError, match="holds no sample"):
        opgold.accuracy(path, path, inputs=empty)


def test_a_limit_that_holds_no_output_is_never_green(session, tmp_path):
    net = net_of("y = Relu(x)", {}, [{"x": np.ones((1, 2, 3, 3), np.float32)}], tmp_path)
    with pytest.raises(OpgoldError, match="top-1 agreement applies to nothing"):
        net.measure(session, net.save(), min_top1=0.9)
    assert not session.check(net.save(), tolerance=Tolerance(min_top1=0.9)).ok


def test_swapped_models_get_a_warning(net, session):
    request = Request.of(
        net.quantised(), net.save(), net.samples, None, "host", UserOptions(), layers=False, timed=False
    )
    assert "The original comes first" in measure(session.engine, request).notes[0]
    assert not net.measure(session, net.quantised()).notes


def test_a_random_output_is_unchecked(session, tmp_path):
    net = net_of("y = Relu(x) noise = RandomNormalLike(x)", {}, [{"x": np.ones(8, np.float32)}], tmp_path)
    assert net.measure(session, net.save()).outcome == "unavailable"


def test_a_model_that_does_not_load_is_refused(net, session):
    broken = onnx.load(net.save())
    broken.graph.node[1].op_type = "Nonesuch"
    result = net.measure(session, net.save("broken", broken))
    assert (result.outcome, result.verdict, result.accuracy) == ("refused", "regressed", None)


def test_inputs_and_outputs_in_float16(net, session):
    result = net.measure(session, net.halved(keep_io_types=False), min_sqnr=45)
    assert (result.outcome, len(result.accuracy["layers"])) == ("ok", 13)


def test_a_tflite_model_is_measured_on_its_outputs(net, session):
    need(find_spec("ai_edge_litert"), "ai-edge-litert")
    lowered = convert(onnx_artifact(net.model), ("tflite",), net.samples[0], {})
    (path := net.folder / "model.tflite").write_bytes(lowered.read())
    result = net.measure(session, path, min_sqnr=90)
    assert (result.runtime.partition(":")[0], result.outcome, result.accuracy["layers"]) == ("litert", "ok", [])


def test_an_ort_file_gives_the_figures_of_the_model_that_it_was_saved_from(net, session):
    shipped = net.quantised()
    onnx_figures, ort_figures = (net.measure(session, path).accuracy["outputs"] for path in (shipped, *to_ort(shipped)))
    assert ort_figures["y"]["sqnr_db"] == pytest.approx(onnx_figures["y"]["sqnr_db"], abs=1)


def test_one_function_of_a_package_must_be_named(session, tmp_path):
    package = make_packages(tmp_path) / "functions.mlpackage"
    net = net_of("y = Neg(z)", {}, [{"z": np.float32([1, 2, 3])}], tmp_path)
    with pytest.raises(OpgoldError, match="has the signatures dense, negate"):
        net.measure(session, package, "coreml:emulated")
    result = net.measure(session, Path(f"{package}::negate"), "coreml:emulated", min_sqnr=60)
    assert (result.outcome, result.case.rpartition("::")[2]) == ("ok", "negate")


def test_a_runtime_that_halves_the_model_is_measured_by_layer(tmp_path):
    need(find_spec("coremltools"), "coremltools")
    text = "a = Mul(x, gain) b = Mul(a, a) y = Mul(b, back)"
    net = net_of(text, {"gain": [100], "back": [1e-3]}, [{"x": np.float32([[1, 2, 3, 4]])}], tmp_path)
    frame = opgold.accuracy(
        net.save(), net.save(), inputs=net.samples, runtime="coreml:emulated", options={"compute_precision": "float16"}
    )
    assert [frame.attrs[key] for key in ("outcome", "culprit", "cause")] == ["wrong", "node_b", "float16 overflow"]


def test_memory_does_not_grow_and_a_late_bad_sample_reaches_the_layers(session, tmp_path):
    def peak(count):
        (folder := tmp_path / str(count)).mkdir()
        for index in range(count):
            np.save(folder / f"{index}.npy", x * (50 if index == count - 1 else 1))
        tracemalloc.start()
        result = net.measure(session, shipped, inputs=folder)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert result.accuracy["outputs"]["y"]["worst_sample"] == f"{count - 1}.npy"
        assert result.accuracy["cause"] == "clipped range"
        return most

    x = np.random.default_rng(0).normal(size=(1, 2**16)).astype(np.float32)
    net = net_of("a = Add(x, x) y = Mul(a, a)", {}, [{"x": x}], tmp_path)
    shipped = net.quantised()
    assert peak(40) - peak(20) < 2 * x.nbytes
