"""ONNX's node cases as a suite. CI runs all of them, in .ci/extra.d/conformance.sh."""

import subprocess
from dataclasses import replace
from pathlib import Path

import pytest

from opgold import OpgoldError, Session, summary
from opgold.conformance import cache
from opgold.engine.core import Engine
from opgold.extend import Runtime
from opgold.sources.suite_files import CONFORMANCE, load_suite_file, locate
from opgold.suite.expectations import Expectations
from opgold.suite.target import Target
from support.runs import ROOT, run_opgold, run_pytest


@pytest.fixture(scope="module")
def tests():
    return {each.case.name: each for each in load_suite_file(locate(CONFORMANCE)).tests()}


KINDS_OF_VALUE = [
    *("test_abs", "test_cast_INT4_to_FLOAT", "test_cast_FLOAT_to_FLOAT8E5M2", "test_celu_bfloat16"),
    *("test_string_concat_utf8", "test_sequence_insert_at_back", "test_loop16_seq_none", "test_clip"),
    *("test_training_dropout_zero_ratio", "test_reduce_sum_empty_set"),
]
CASES = {
    "onnxruntime": [
        *KINDS_OF_VALUE,
        *("test_training_dropout", "test_bernoulli", "test_bernoulli_expanded"),
        *("test_resize_upsample_scales_cubic", "test_max_int16", "test_max_int32"),
    ],
    "onnx.reference": ["test_resize_upsample_scales_cubic", "test_abs"],
}


@pytest.fixture(scope="module")
def run():
    """One check for each runtime, since every check loads the whole suite afresh."""
    with Session() as session:
        results = {
            (result.case, runtime): result
            for runtime, names in CASES.items()
            for result in session.check([f"{CONFORMANCE}::{name}" for name in names], runtime=runtime)
        }
    return lambda name, runtime="onnxruntime": results[f"{CONFORMANCE}::{name}", runtime]


@pytest.mark.parametrize("name", KINDS_OF_VALUE)
def test_every_kind_of_value_survives_the_cache(run, name):
    result = run(name)
    assert (result.outcome, result.verdict) == ("ok", "pass"), result.message


def test_an_answer_just_past_the_cases_own_tolerance_is_wrong(tests):
    def off_by(share):
        data = tests["test_abs"].read()
        golden = replace(data.golden, outputs={"y": data.golden.outputs["y"] * (1 + share)})
        planted = replace(tests["test_abs"], read=lambda: replace(data, golden=golden))
        return engine.result(planted, Target(Runtime.parse("onnxruntime"))).outcome

    with Engine() as engine:  # a Session cannot be given one of ONNX's cases with another answer
        assert (off_by(0.0009), off_by(0.0011)) == ("ok", "wrong")


def test_a_random_answer_judges_nothing(run):
    assert [run(name).verdict for name in ("test_training_dropout", "test_bernoulli_expanded")] == ["skipped"] * 2


def test_the_reference_is_not_judged_by_its_own_code(run):
    own, independent = run("test_resize_upsample_scales_cubic", "onnx.reference"), run("test_abs", "onnx.reference")
    assert (own.verdict, independent.verdict) == ("skipped", "pass")
    assert "own answer" in own.message
    assert run("test_resize_upsample_scales_cubic").verdict == "pass"


def test_a_known_failure_gives_its_cause_and_counts_against_its_operator(run):
    results = [run(name) for name in ("test_max_int16", "test_max_int32", "test_abs", "test_bernoulli")]
    assert (results[0].verdict, results[0].notes) == ("known", ["Max and Min have no 16-bit integers."])
    head, operators = summary.tables(results)
    assert head.endswith("2 right, 1 failing, 1 not run")
    assert operators.endswith(": Max=1/2")


def test_operators_in_subgraphs_are_counted(tests):
    assert tests["test_if"].case.tags == {"conformance": True, "operators": ["Constant", "If"]}


def test_every_shipped_entry_has_a_cause_a_message_and_real_cases(tests):
    table = Expectations.read(Path(cache.__file__).with_name("expectations.toml"))
    assert all(entry.known.why and entry.known.message for entry in table.entries if not entry.passes)
    assert set(table.by_case) <= {test.id for test in tests.values()}


def test_a_sound_cache_is_used_and_a_damaged_one_is_made_again(tests, tmp_path, monkeypatch):
    sound, generated = cache.cache_file().read_bytes(), []

    def generator(command, **_):
        generated.append(command)
        return subprocess.CompletedProcess(command, 0, sound[4:], b"")

    monkeypatch.setenv("OPGOLD_CACHE", str(tmp_path))
    monkeypatch.setattr(subprocess, "run", generator)
    flipped = sound[:-1] + bytes([sound[-1] ^ 1])
    for content, runs in ((sound, 0), (b"", 1), (sound[:1000], 2), (flipped, 3)):
        cache.cache_file().write_bytes(content)
        assert (len(cache.node_cases()), len(generated)) == (len(tests), runs)
        assert cache.cache_file().read_bytes() == sound


def test_a_generator_that_fails_is_explained_and_nothing_is_cached(tmp_path, monkeypatch):
    (tmp_path / "sitecustomize.py").write_text("import sys; sys.modules['numpy'] = None")
    monkeypatch.setenv("OPGOLD_CACHE", str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(OpgoldError, match=r"could not generate its test cases: .*numpy"):
        cache.node_cases()
    assert not cache.cache_file().exists()


def test_pytest_runs_it_by_name_from_anywhere_and_the_report_sums_it_up(tests, tmp_path):
    ran = run_pytest("--pyargs", CONFORMANCE, "-k", "test_max_int", cwd=tmp_path, results=False)
    assert ran.status == 0, ran.output
    assert "3 pass, 1 known" in ran.output
    (results,) = tmp_path.glob("reports/runs/*.jsonl")
    assert run_opgold("report", results, "--out", "out", cwd=tmp_path).status == 0
    assert "| 3 | 1 | 0 | Max |" in (tmp_path / "out/report.md").read_text()


def test_a_result_says_how_to_run_it_again(run, tmp_path):
    _, *arguments = run("test_abs").rerun.split()
    again = run_opgold(*arguments, cwd=tmp_path)
    assert (again.status, again.record["case"]) == (0, "opgold.conformance::test_abs"), again.output


def test_it_is_not_collected_on_the_way_through_a_folder():
    assert "test_abs" not in run_pytest("--collect-only", "-q", ROOT / "src", results=False).output
