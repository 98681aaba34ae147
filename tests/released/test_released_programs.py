"""Suites and test functions that ran with the first release still run."""

import opgold
from opgold.sources.paths import find_tests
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
