"""Stored goldens, as a user in another repository meets them."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from opgold.errors import BadInput
from opgold.golden import store as store_module
from opgold.golden.movement import describe_move
from opgold.golden.store import GoldenStore
from support.runs import ROOT, run_opgold, run_pytest, write_suite

UPDATE = "--opgold-update-golden"
SOURCES = {"model": "m", "inputs": "i"}


def suite_of(**cases):
    rows = ", ".join(f'Case("{name}", Onnx("y = {op}(x)"), inputs={{"x": {x}}})' for name, (op, x) in cases.items())
    return f"suite = Suite(cases=[{rows}])"


def snapshot(folder):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.rglob("*") if path.is_file()}


def test_the_life_of_a_golden(tmp_path):
    x = "uniform(shape=(3,))"
    write_suite(tmp_path, suite_of(a=("Tanh", x), b=("Neg", x), c=("Abs", x), d=("Exp", x), e=("Sin", x)))
    gone = write_suite(tmp_path, suite_of(z=("Neg", x)), name="sub/gone")
    run = run_pytest("suites", cwd=tmp_path)
    assert (run.status, set(run.by_case().values())) == (1, {"error"})
    assert "Missing golden" in run.by_case("message")["a"]
    assert not (tmp_path / "golden").exists()

    assert run_pytest("suites", UPDATE, "-n", "2", cwd=tmp_path).status == 0
    written = snapshot(tmp_path / "golden")
    assert len(written) == 8
    assert run_pytest("suites", UPDATE, cwd=tmp_path).status == 0
    assert snapshot(tmp_path / "golden") == written

    gone.unlink()
    next(tmp_path.glob("golden/example/e.*.pb")).write_bytes(b"")
    write_suite(tmp_path, suite_of(a=("Tanh", x), b=("Relu", x), c=("Abs", "[1.0]"), e=("Sin", x)))
    run = run_pytest("suites", cwd=tmp_path)
    assert run.by_case() == {"a": "pass", "b": "error", "c": "error", "e": "error"}
    for words in ("the model of 'b' changed", "the inputs of 'c' changed", "Damaged golden", "example: d.", "gone: z."):
        assert words in run.output

    assert run_pytest("suites/example.py::a[onnxruntime]", UPDATE, cwd=tmp_path).status == 0
    assert len(snapshot(tmp_path / "golden")) == 8  # a partial run removes nothing
    assert run_pytest("suites", UPDATE, cwd=tmp_path).status == 0
    assert sorted(path.name[0] for path in snapshot(tmp_path / "golden")) == ["a", "b", "c", "e", "m"]


def test_an_all_nan_golden_must_be_asked_for(tmp_path):
    write_suite(
        tmp_path,
        """
        log = dict(model=Onnx("y = Log(x)"), inputs={"x": [-1.0, -2.0]})
        suite = Suite(cases=[
            Case("oracle", **log),
            Case("given", **log, expected={"y": [np.nan, np.nan]}),
            Case("asked", **log, all_nan=True),
            Case("some", Onnx("y = Log(x)"), inputs={"x": [-1.0, 0.0, 2.0]}),
        ])""",
    )
    run = run_pytest("suites", UPDATE, cwd=tmp_path)
    assert run.by_case() == {"oracle": "error", "given": "error", "asked": "pass", "some": "pass"}
    assert list(json.loads((tmp_path / "golden/example/manifest.json").read_text())["cases"]) == ["asked", "some"]


def test_an_update_keeps_a_golden_that_differs_only_in_its_last_bits(tmp_path):
    write_suite(tmp_path, suite_of(near=("Tanh", "[0.5]"), far=("Tanh", "[0.5]")))
    run_pytest("suites", UPDATE, cwd=tmp_path)
    store = GoldenStore(tmp_path / "golden/example")
    entry = json.loads(store.manifest.read_text())["cases"]["near"]
    sources = {name: entry[name] for name in SOURCES}
    right = store.load("near", sources)["y"]
    store.save("near", sources, {"y": np.nextafter(right, np.float32(1))})
    store.save("far", sources, {"y": right * np.float32(1.01)})
    assert run_opgold("check", "suites", cwd=tmp_path).by_case("outcome") == {"near": "ok", "far": "wrong"}
    run_pytest("suites", UPDATE, cwd=tmp_path)
    assert store.load("near", sources)["y"] > right
    assert store.load("far", sources)["y"] == right


def test_an_update_that_is_cut_short_leaves_the_old_golden_whole(tmp_path, monkeypatch):
    store, write = GoldenStore(tmp_path), store_module.write_atomically
    store.save("a", SOURCES, {"y": np.float32([1])})

    def disk_fills_at_the_manifest(path, content):
        if path == store.manifest:
            raise BadInput("No space left on device")
        write(path, content)

    monkeypatch.setattr(store_module, "write_atomically", disk_fills_at_the_manifest)
    with pytest.raises(BadInput):
        store.save("a", SOURCES, {"y": np.float32([2])})
    assert GoldenStore(tmp_path).load("a", SOURCES)["y"] == 1


def test_a_large_update_writes_in_proportion_to_its_cases(tmp_path, monkeypatch):
    store, write, written = GoldenStore(tmp_path), store_module.write_atomically, []
    monkeypatch.setattr(store_module, "write_atomically", lambda path, data: (written.append(data), write(path, data)))
    for number in range(200):
        store.save(f"c{number}", SOURCES, {"y": np.float32([number])})
        assert store.load(f"c{number}", SOURCES)["y"] == number
    store.flush()
    assert sum(map(len, written)) < 15 * store.manifest.stat().st_size  # one manifest for each case makes it 100


def test_updates_at_once_keep_each_others_goldens(tmp_path):
    def update(numbers):
        store = GoldenStore(tmp_path)
        for number in numbers:
            store.save(f"c{number}", SOURCES, {"y": np.float32([number])})
        store.flush()

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(update, [range(start, 90, 3) for start in range(3)]))
    store = GoldenStore(tmp_path)
    assert [store.load(f"c{number}", SOURCES)["y"] for number in range(90)] == list(range(90))
    assert len(snapshot(tmp_path)) == 91


@pytest.mark.parametrize("workers", ["0", "2"])
def test_an_update_writes_its_last_batch(tmp_path, workers):
    write_suite(tmp_path, suite_of(**{f"c{number}": ("Neg", f"[{number}.5]") for number in range(38)}))
    assert run_pytest("suites", UPDATE, "-n", workers, cwd=tmp_path).status == 0
    assert len(json.loads((tmp_path / "golden/example/manifest.json").read_text())["cases"]) == 38


def test_a_stale_golden_can_still_be_seen_but_a_damaged_one_cannot(tmp_path):
    store = GoldenStore(tmp_path)
    assert store.previous("a") is None
    store.save("a", SOURCES, {"y": np.float32([1])})
    assert store.previous("a") == {"y": 1}
    next(tmp_path.glob("*.pb")).write_bytes(b"")
    assert store.previous("a") is None


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ([1.0, 8.0, 3.0], [1.5, 10.0, 3.0], "2 of 3 values moved, by up to 2 (relative 0.5)"),
        (0.0, 0.25, "1 of 1 values moved, by up to 0.25 (some from zero)"),
        ([2**62], [2**62 + 1], "1 of 1 values moved, by up to 1 (relative 2.17e-19)"),
        ([1.0, np.nan], [np.nan, np.nan], "1 of 2 values became NaN"),
        ([np.inf], [1.0], "1 of 1 values stopped being infinite"),
        ([np.inf], [-np.inf], "1 of 1 values became the other infinity"),
        (np.float32([1]), np.float16([[1]]), "float32 became float16, shape [1] became [1, 1]"),
        (["a", "b"], np.array(["a", "c"], object), "1 of 2 values changed"),
    ],
)
def test_a_move_is_put_in_words(old, new, words):
    assert describe_move({"y": np.asarray(old)}, {"y": np.asarray(new)}) == f"y: {words}"
    assert describe_move({"y": np.asarray(new)}, {"y": np.asarray(new)}) == "the same values"


def test_outputs_that_come_and_go_are_named():
    one = np.float32([1])
    assert describe_move({"a": one, "b": one}, {"b": one, "c": one}) == "c: a new output; a: gone"
    assert describe_move(None, {"a": one}) == "new"


def test_a_manifest_survives_editors_and_a_newer_format_is_refused(tmp_path):
    for part in ("suites/ort/max_fp16_nan.py", "golden/ort/max_fp16_nan"):
        (tmp_path / part).parent.mkdir(parents=True)
        (shutil.copy if part.endswith(".py") else shutil.copytree)(ROOT / part, tmp_path / part)
    manifest = tmp_path / "golden/ort/max_fp16_nan/manifest.json"
    text = manifest.read_text()
    manifest.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert run_opgold("check", "suites", cwd=tmp_path).status == 0
    manifest.write_text(newer := text.replace('"format": 1', '"format": 99'))
    run = run_pytest("suites", UPDATE, cwd=tmp_path)
    assert run.status != 0
    assert "has format 99" in run.output
    assert manifest.read_text() == newer
