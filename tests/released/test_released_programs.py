"""Suites and test functions that ran with the first release still run."""

import numpy as np

import opgold
from opgold.sources.paths import find_tests
from support.rule import Judged
from support.runs import run_pytest, write_suite

SUITE = 'Suite(cases=[Case("c", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected={"y": [1.0]})])'


def test_a_borrowed_suite_runs_when_its_file_is_named(tmp_path):
    write_suite(tmp_path, f"suite = {SUITE}", "a")
    named = write_suite(tmp_path, "from .a import suite", "b")
    assert [test.id for test in find_tests([str(named)]).tests] == ["suites/b.py::c"]


def test_cases_and_test_functions_keep_their_freedoms(tmp_path):
    source = """
        X = {"x": [1.0, 2.0]}
        suite = Suite(cases=[
            Case("any-attribute", Onnx("y = LayerNormalization<vendor=1>(x, x)"), inputs=X, expected={"y": [-1.0, 2.0]},
                 tolerance=Tolerance(atol=1e-3)),
        ])

        def test_invalid(opgold_target):
            case = Case("c", Onnx("y = Concat(x)", outputs={"y": "float[2]"}), inputs=X, expected={"y": X["x"]})
            assert opgold_target.run(case, check=False).outcome == "refused"

        def test_edit(opgold_target):
            result = opgold_target.run(suite.cases[0], check=False)
            result.outputs = {}
    """
    write_suite(tmp_path, source)
    write_suite(tmp_path, "from .example import suite", "reader")
    write_suite(tmp_path, "from .example import suite\ndef test_plain():\n    assert suite.cases", "test_plain")
    run = run_pytest("suites", cwd=tmp_path)
    assert [record["verdict"] for record in run.records] == ["pass"] * 3, run.output
    assert (run.status, "4 passed" in run.output) == (0, True), run.output


def test_outputs_typed_in_to_four_digits_pass_and_wrong_ones_do_not():
    def case(name, first):
        model = opgold.Onnx("y = Sigmoid(x)")
        return opgold.Case(name, model, inputs={"x": [1.0, 2.0]}, expected={"y": [first, 0.8808]})

    results = opgold.check(opgold.Suite(cases=[case("rounded", 0.7311), case("wrong", 0.732)]))
    assert [result.outcome for result in results] == ["ok", "wrong"]


def test_the_oracle_does_not_vouch_for_the_evaluator_that_it_is_built_on():
    case = opgold.Case("c", opgold.Onnx("y = Sigmoid(x)"), inputs={"x": [1.0]}, expected={"y": [0.7311]})
    assert [result.outcome for result in opgold.check(case, runtime="onnx.reference")] == ["wrong"]


def test_coarse_outputs_do_not_excuse_a_runtime_that_is_as_far_from_the_oracle():
    judged = Judged("y = Sigmoid(x)", {"x": [1.0]}, stored={"y": np.float32([0.7311])})
    assert [judged.verdict(y=[each]) for each in (0.7310586, 0.73114)] == ["ok", "wrong"]
