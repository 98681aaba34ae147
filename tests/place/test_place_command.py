"""`opgold place` as a user meets it: the table, the records, the gate, and bad input."""

import csv
import json
import shlex
import sys
from dataclasses import replace

import pytest

import opgold
from opgold.devices import htp_device
from opgold.devices.host_device import host_hardware
from opgold.engine.core import Engine
from opgold.place import targets
from support.placing import ones
from support.runs import ROOT, run_opgold, run_pytest, write_suite
from support.text_models import save

THREAD = "suites/coreml/fp16_rejection.py::fp16-as-neural-network"
SPLIT = "g (float[2,4] x) => (float[2,4] y) {a = Tanh(x) b = Hardmax(a) y = Add(a, b)}"


@pytest.fixture
def split(tmp_path):
    return save(tmp_path / "split.onnx", SPLIT)


def test_the_fp16_threads_model_comes_out_as_its_log_and_gives_the_report_no_status(tmp_path):
    results = tmp_path / "place.jsonl"
    done = run_opgold("place", THREAD, "--on", "coreml", "--results", results)
    assert done.status == 0
    assert "predicted for onnxruntime" in done.output
    assert "0 of 13 (0%)" in done.output
    assert "13 left: Input type: [10] (float16) is not supported (Conv ×5, Sigmoid ×4, Mul ×4)" in done.output
    assert "cure: use MLProgram, for 13 of 13 nodes in 1 partition" in done.output
    record = json.loads(results.read_text())
    assert (record["predicted"], record["verdict"], record["runtime"]) == (True, "skipped", "onnxruntime:coreml")
    assert not record.keys() & {"issue", "claim", "tracks_bug", "golden"}

    report = run_opgold("report", results, "--out", tmp_path)
    assert (report.status, "Nothing ran" in report.output, "1 predicted" in report.output) == (1, True, True)
    page, markdown = ((tmp_path / f"report.{kind}").read_text() for kind in ("html", "md"))
    assert '<span class="tag">predicted</span>' in page
    assert "| predicted |" in markdown
    assert "17448" not in page + markdown
    (row,) = csv.DictReader((tmp_path / "report.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["predicted"], row["role"]) == ("True", "placement")
    assert opgold.load_results(results)["predicted"].tolist() == [True]


def test_a_cure_can_be_tried_on_a_suites_case():
    ask = ["place", THREAD, "--on=coreml", "--min-share=1"]
    assert run_opgold(*ask, "--option=provider_options.ModelFormat=MLProgram").status == 0
    dynamic = ["place", "suites/nnapi/qnn_fallback.py::a-dynamic-batch-sends-everything-to-the-cpu", "--on=nnapi"]
    assert run_opgold(*dynamic, "--dim=N=1").record["placement"]["left"] == []
    assert "Unknown dimension 'n'" in run_opgold(*dynamic, "--dim=n=1").output


def test_a_placement_never_stands_in_for_a_run_in_a_report(tmp_path):
    common = {"format": 1, "case": "m.onnx", "runtime": "onnxruntime:webgpu", "version": "1.32.0", "device": "host"}
    ran = {**common, "stage": "compare", "outcome": "wrong", "verdict": "regressed", "run": "a", "time": "2026-01-01"}
    placed = {**ran, "outcome": "ok", "verdict": "pass", "placement_only": True, "run": "b", "time": "2026-01-02"}
    (tmp_path / "r.jsonl").write_text(f"{json.dumps(ran)}\n{json.dumps(placed)}\n")
    report = run_opgold("report", tmp_path / "r.jsonl", "--out", tmp_path)
    assert report.status == 1
    assert report.output.startswith("1 unexpected failure. 1 result of 1 case on 1 device. 1 ran.")


def test_by_default_it_installs_nothing_and_names_the_rest(split, tmp_path):
    cache = tmp_path / "cache"
    done = run_opgold("place", split, "--option=provider_options.ModelFormat=MLProgram", env={"OPGOLD_CACHE": cache})
    assert done.status == 0, done.output
    answered = {each["runtime"]: each.get("predicted", False) for each in done.records}
    assert answered.items() >= {"onnxruntime:coreml": True, "onnxruntime:nnapi": True}.items()
    assert answered.get("onnxruntime:webgpu") is False or "Not shown: webgpu" in done.output
    assert "Not shown: htp-sm7325, htp-sm8450" in done.output
    assert "licence" in done.output or "simulator needs x86-64 Linux" in done.output
    assert not list(cache.glob("environments/*"))


def test_no_install_is_offered_where_the_simulator_cannot_run(monkeypatch):
    monkeypatch.setattr(htp_device, "host_hardware", lambda: replace(host_hardware(), system="linux", arch="arm64"))
    with Engine() as engine:
        ready, (line,) = targets.at_hand(targets.named(["nnapi", "htp-sm7325", "htp-sm8650"], []), engine)
    assert [each.name for each in ready] == ["nnapi"]
    assert line.startswith("Not shown: htp-sm7325, htp-sm8650. Qualcomm's simulator needs x86-64 Linux")


def test_a_release_of_qnn_that_is_named_is_never_passed_over(split):
    done = run_opgold("place", split, f"--runtime=onnxruntime:qnn@{sys.executable}", "--min-share=0.5")
    assert (done.status, done.records) == (2, [])  # this Python has no QNN


@pytest.mark.parametrize(
    ("limits", "status"),
    [(["--min-share=0.6", "--max-partitions=2"], 0), (["--min-share=0.7"], 1), (["--max-partitions=1"], 1)],
)
def test_limits_make_it_a_gate(split, limits, status):
    done = run_opgold("place", split, "--on=nnapi", *limits)
    assert (done.status, done.record["outcome"]) == (status, "misplaced" if status else "ok")
    assert done.record["predicted"]
    assert shlex.split(done.record["rerun"])[3:] == ["--on=nnapi", *limits]


@pytest.mark.parametrize("limit", ["--min-share=1", "--max-partitions=1"])
def test_a_model_that_is_folded_away_passes_no_gate(tmp_path, limit):
    model = save(tmp_path / "m.onnx", "g () => (float[2] y) {y = Add(w, w)}", w=ones(2))
    done = run_opgold("place", model, "--on=nnapi", limit)
    assert (done.status, "0 of 0 (0%)" in done.output, "folded to constants" in done.output) == (1, True, True)


def test_taking_nothing_fails_only_a_gate(tmp_path):
    model = save(tmp_path / "m.onnx", "g (float[2] x) => (float[2] y) {y = Hardmax(x)}")
    assert [run_opgold("place", model, "--on=nnapi", *flags).status for flags in ([], ["--max-partitions=1"])] == [0, 1]


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["--on=corml"], "Did you mean 'coreml'?"),
        (["--on=coreml", "--option=ModelFormat=MLProgram"], "provider_options.ModelFormat=MLProgram"),
        (["--on=coreml", "--option=provider_options.ModelFormt=MLProgram"], "Did you mean 'ModelFormat'?"),
        (["--on=coreml", "--on=webgpu", "--option=provider_options.modelformat=MLProgram"], "mean 'ModelFormat'?"),
        (["--on=coreml", "--option=provider_options.ModelFormat=mlprogram"], "Choices: NeuralNetwork, MLProgram"),
        (["--on=coreml", "--option=nnapi_flags=USE_FP16"], "add --on nnapi"),
        (["--on=nnapi", "--shape=x=3x4"], "does not fit"),
        (["--on=nnapi", "--min-share=90"], "0.9 for 90%"),
        (["--runtime=litert"], "Choose the accelerator with --on"),
    ],
)
def test_bad_usage_names_the_cure(split, arguments, said):
    done = run_opgold("place", split, *arguments)
    assert done.status == 2
    assert said in done.output


def test_a_model_that_cannot_be_loaded_costs_only_its_own_answer(split):
    (split.parent / "cut.onnx").write_bytes(split.read_bytes()[:30])
    save(split.parent / "odd.onnx", "g (float[2] x) => (float[2] y) {y = local.Unheard(x)}")
    done = run_opgold("place", ".", "--on=coreml", cwd=split.parent)
    assert done.status == 2
    assert done.by_case("outcome") == {"cut.onnx": "error", "odd.onnx": "refused", "split.onnx": "ok"}
    assert "from odd.onnx failed" in done.output


def test_a_real_device_that_disagrees_is_reported_and_stays_green(tmp_path):
    """The stand-in for the phone takes all but Hardmax, so it differs from the source over Erf."""
    write_suite(
        tmp_path,
        """
        def case(operator):
            return Case(operator, Onnx(f"a = Tanh(x) y = {operator}(a)"), inputs={"x": uniform(shape=(2, 4))})

        suite = Suite(runtimes=["onnxruntime:nnapi"], cases=[case("Hardmax"), case("Erf")])
        """,
    )
    flags = ["-p", "standins.accelerator_devices", "--opgold-device=android:capable", "--opgold-update-golden"]
    done = run_pytest("suites", *flags, cwd=tmp_path, env={"PYTHONPATH": ROOT / "tests"})
    assert (done.status, done.by_case()) == (0, {"Hardmax": "pass", "Erf": "pass"}), done.output
    said = {case: (details or {}).get("disagreement") for case, details in done.by_case("details").items()}
    assert said["Hardmax"] is None
    assert "predicts 1 of 2 nodes in 1 partition (leaving Erf)" in said["Erf"]
    assert said["Erf"].endswith("but it took 2 of 2 nodes in 1 partition.")
    assert said["Erf"] in done.output

    (results := tmp_path / "r.jsonl").write_text("".join(f"{json.dumps(each)}\n" for each in done.records))
    assert run_opgold("report", results, "--out", tmp_path).status == 0
    for kind in ("html", "md", "csv"):
        assert "but it took 2 of 2 nodes" in (tmp_path / f"report.{kind}").read_text()
