"""A .tflite's signatures and dynamic axes, for the commands and in suites."""

import numpy as np
import pytest

from opgold import Case, ModelFile
from opgold.errors import BadInput
from support.lite_files import graph, write_tflite
from support.runs import run_opgold, run_pytest, write_suite
from support.shipped import to_ort
from support.text_models import check, data_of, save
from support.wheels import need_wheel

ROWS = ((-1, 4), "f4")
DOUBLE = graph({"x": ROWS, "y": ROWS}, [("ADD", "x x", "y")], "x", "y")
LESS = graph(dict.fromkeys("zay", ROWS), [("SUB", "z a", "y")], "z a", "y")
BROKEN = graph({"x": ROWS, "y": ROWS}, [("NoSuchOperator", "x", "y")], "x", "y")
X = np.arange(12, dtype="f4").reshape(3, 4)


def outcomes(results):
    return {result.case.rpartition("::")[2]: result.outcome for result in results}


def test_a_signature_that_cannot_load_is_not_hidden_by_the_first(session, tmp_path):
    encode, decode = session.check(path := write_tflite(tmp_path / "m.tflite", encode=DOUBLE, decode=BROKEN))
    assert outcomes([encode, decode]) == {"encode": "ok", "decode": "refused"}
    assert (decode.stage, "NoSuchOperator" in decode.message) == ("load", True)
    assert outcomes(session.check(f"{path}::decode")) == {"decode": "refused"}
    assert f"{path}::decode" in decode.rerun
    with pytest.raises(BadInput, match="decode"):
        session.check(f"{path}::decoder")


def test_one_signature_is_the_file_itself(session, tmp_path):
    result = check(session, path := write_tflite(tmp_path / "m.tflite", serving_default=DOUBLE))
    assert (result.case, result.outcome, result.outputs["serving_default_y:0"].shape) == (str(path), "ok", (1, 4))


def test_an_input_goes_to_the_signature_that_takes_it(session, tmp_path):
    path = write_tflite(tmp_path / "m.tflite", encode=DOUBLE, decode=LESS)
    _, decode = results = session.check(path, inputs={"decode_z:0": 3 * X, "decode_a:0": X})
    assert outcomes(results) == {"encode": "ok", "decode": "ok"}
    np.testing.assert_array_equal(decode.outputs["decode_y:0"], 2 * X)


def test_a_later_signatures_data_lies_in_a_folder_of_its_name(session, tmp_path):
    write_tflite(tmp_path / "model.tflite", encode=DOUBLE, decode=LESS)
    (inner := tmp_path / "test_data_set_0/decode").mkdir(parents=True)
    for file, value in {"../input_0": X, "../output_0": 2 * X, "input_0": X, "input_1": X, "output_0": X}.items():
        np.save(inner / file, value)
    results = session.check(tmp_path)
    assert outcomes(results) == {"encode": "ok", "decode": "wrong"}
    assert [(each.golden, each.notes) for each in results] == [("files", [])] * 2
    assert outcomes(session.check(f"{tmp_path}::encode")) == {"encode": "ok"}


@pytest.mark.parametrize("runtime", ["onert", "litert:xnnpack"])
def test_a_runtime_that_cannot_choose_does_not_run_the_first_instead(session, tmp_path, runtime):
    need_wheel(runtime.replace("litert:xnnpack", "ai-edge-litert"))
    results = session.check(write_tflite(tmp_path / "m.tflite", encode=DOUBLE, decode=LESS), runtime=runtime)
    assert outcomes(results) == {"encode": "ok", "decode": "unavailable"}


def test_repro_keeps_to_the_signature(tmp_path):
    path = write_tflite(tmp_path / "m.tflite", encode=DOUBLE, decode=LESS)
    (inner := tmp_path / "test_data_set_0/decode").mkdir(parents=True)
    for file in ("input_0", "input_1", "output_0"):
        np.save(inner / file, X)
    run = run_opgold("repro", f"{path}::decode", "--runtime=litert", "--out", tmp_path / "out")
    assert run.status == 0, run.output
    assert "signature='decode'" in (tmp_path / "out/suite.py").read_text().replace('"', "'")
    assert run_opgold("check", f"{tmp_path / 'out'}::decode").record["outcome"] == "wrong"


def test_a_dynamic_axis_takes_any_size_and_a_placeholder_is_not_kept(session, tmp_path):
    path = write_tflite(
        tmp_path / "m.tflite", graph(dict.fromkeys("xy", ((-1, -1, 4), "f4")), [("ADD", "x x", "y")], "x", "y")
    )
    assert data_of(path).inputs["x"].shape == (1, 16, 4)
    result = check(session, path, shapes={"x": (3, 2, 4)})
    assert (result.outcome, result.outputs["y"].shape) == ("ok", (3, 2, 4))
    assert "float32[?,?,4]" in check(session, path, shapes={"x": (3, 2, 5)}).message


def test_a_suite_over_files_needs_only_their_names(tmp_path):
    suite = write_suite(
        tmp_path,
        """
        CANNOT_LOAD = Known("litert", outcome="refused", stage="load", message="NoSuch")
        Z = {"decode_z:0": uniform(shape=(1, 4))}
        suite = Suite(cases=[
            Case("onnx", ModelFile("net.onnx")),
            Case("ort", ModelFile("stored/model.ort")),
            Case("ort-without-outputs", ModelFile("net.ort")),
            Case("lite", ModelFile("good.tflite")),
            Case("some-inputs", ModelFile("good.tflite", signature="decode"), inputs=Z),
            Case("every-signature", ModelFile("bad.tflite")),
            Case("known", ModelFile("bad.tflite", signature="decode"), known=[CANNOT_LOAD]),
        ])
        """,
    )
    text = "g (float[n,4] x) => (float[n,4] y) { y = Neg(x) }"
    to_ort(save(suite.parent / "net.onnx", text), stored := save(suite.parent / "stored/model.onnx", text))
    stored.unlink()
    np.savez(stored.parent / "inputs.npz", x=X), np.savez(stored.parent / "outputs.npz", y=-X)
    write_tflite(suite.parent / "good.tflite", encode=DOUBLE, decode=LESS)
    write_tflite(suite.parent / "bad.tflite", encode=DOUBLE, decode=BROKEN)
    run = run_pytest(suite, cwd=tmp_path)
    passed = dict.fromkeys(("onnx", "ort", "lite", "some-inputs"), "pass")
    others = {"ort-without-outputs": "error", "every-signature": "regressed", "known": "known"}
    assert run.by_case() == passed | others, run.output
    assert run.by_case("message")["every-signature"].startswith("decode: ")
    assert run.by_case("golden")["lite"].startswith("litert:reference")
    assert not (tmp_path / "golden").exists()


def test_a_known_failure_of_one_signature_does_not_hide_another(tmp_path):
    suite = write_suite(
        tmp_path,
        """
        CANNOT_LOAD = Known("litert", outcome="refused", stage="load", message="NoSuch")
        suite = Suite(cases=[Case(name, ModelFile(f"{name}.tflite"), known=CANNOT_LOAD) for name in ("one", "two")])
        """,
    )
    otherwise = graph({"x": ROWS, "y": ROWS}, [("Unheard", "x", "y")], "x", "y")
    write_tflite(suite.parent / "one.tflite", encode=BROKEN, decode=DOUBLE)
    write_tflite(suite.parent / "two.tflite", encode=BROKEN, decode=otherwise)
    run = run_opgold("check", suite)
    assert run.by_case("message")["two"].startswith("decode: "), run.output
    assert run.by_case() == {"one": "known", "two": "changed"}


def test_feedback_goes_to_the_signature_that_takes_it(session, tmp_path):
    path = write_tflite(tmp_path / "m.tflite", encode=DOUBLE, decode=LESS)
    results = session.check(path, feedback={"decode_z:0": "decode_y:0"}, feedback_steps=3, repeat=1)
    assert [(each.outcome, each.runs["made"]) for each in results] == [("ok", 1), ("ok", 3)]


def test_a_misspelt_input_is_not_made_up_for(session, tmp_path):
    path = write_tflite(tmp_path / "m.tflite", DOUBLE)
    assert "inputs= does not fit" in check(session, Case("case", ModelFile(path), inputs={"X": X})).message
