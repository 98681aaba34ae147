"""A status says no more of a report than what ran of its claim."""

import json
from types import SimpleNamespace

import pytest

from opgold import Claim, Result, Suite, summary
from opgold.extend import BadInput
from opgold.suite.claims import Check, checks_in, claim_field, validate
from opgold.suite.target import Setting
from opgold.summary.status import status_of
from support.claims import BUDGET, LUCI, NEEDS, PHONE, PLACES, PLAIN, SLOW, TWO, VARIANTS, case, wrong
from support.reports import ISSUE, KNOWN, SKIPPED, WRONG, build, result, timed, write_run
from support.runs import run_pytest, write_suite

ENDED = {"fixed_in": "1.1"}
NOT_TIMED = {"timing": [{"conclusion": "not timed", "reason": "other hardware"}]}
GONE = {"verdict": "fixed"}


def records(suite, runs, checks=(), file="suites/s.py"):
    """`runs` has the fields of each result under "CASE", "CASE RUNTIME" or "CASE RUNTIME DEVICE"."""
    for key, fields in runs.items():
        name, runtime, device = [*key.split(), *["onnxruntime", "host"][len(key.split()) - 1 :]]
        setting = Setting(*runtime.partition(":")[::2], "1.2", device, "linux", "x86_64", "A processor")
        claim = claim_field(suite, checks, name, runtime, setting)
        yield result(f"{file}::{name}", runtime=runtime, device=device, issue=ISSUE, claim=claim, **fields)


def status(*found):
    return status_of([Result.from_record(json.loads(json.dumps(each))) for each in found])


@pytest.mark.parametrize(
    ("suite", "runs", "word"),
    [
        (TWO, {"open": KNOWN, "old": ENDED}, "reproduces"),
        (TWO, {"old": ENDED, "control": {}}, "partly run"),
        (TWO, {"open": KNOWN}, "partly run"),
        (TWO, {"open": GONE}, "partly run"),
        (TWO, {"open": GONE, "old": ENDED}, "newly fixed"),
        (TWO, {"open": SKIPPED, "old": ENDED}, "partly run"),
        (TWO, {"control": {}}, "not run"),
        (TWO, {"open litert:builtin": {}, "old litert:builtin": {}}, "not run"),
        (TWO, {"open": KNOWN, "old": ENDED, "control": WRONG}, "fails"),
        (SLOW, {"a": ENDED | NOT_TIMED}, "not run"),
        (SLOW, {"a": ENDED | timed(2, conclusion="inconclusive")}, "not run"),
        (SLOW, {"a": ENDED | timed(1)}, "fixed"),
        (BUDGET, {"a": NOT_TIMED}, "not run"),
        (BUDGET, {"a": timed(1)}, "passes"),
        (PLACES, {"a": ENDED}, "partly run"),
        (PLACES, {"a": ENDED, "a onnxruntime android": KNOWN}, "reproduces"),
        (VARIANTS, {"a onnxruntime:unoptimised": KNOWN}, "reproduces"),
        (PLAIN, {"a": {}}, "partly run"),
        (PLAIN, {"a onnxruntime:unoptimised": {}, "a onert": {}}, "passes"),
        (LUCI, {"a luci": SKIPPED, "b luci": SKIPPED, "a onert": KNOWN, "b onert": {}}, "not run"),
        (LUCI, {"a luci": {}, "b luci": {}, "a onert": KNOWN, "b onert": WRONG}, "passes"),
        (PHONE, {"a": {}, "b onnxruntime android": {}}, "not run"),
        (PHONE, {"a onnxruntime ipad": {}}, "passes"),
        (NEEDS, {"a": {}}, "not run"),
        (NEEDS, {"a": SKIPPED, "a onnxruntime android": {}}, "passes"),
    ],
)
def test_the_terminal_and_the_report_of_merged_shards_agree(tmp_path, suite, runs, word):
    found = [*records(suite, runs)]
    assert summary.by_issue([*map(Result.from_record, found)])[0][:12].strip() == word
    (issue,) = build(*(write_run(tmp_path / f"{shard}.jsonl", each) for shard, each in enumerate(found))).issues
    assert issue.status == word


def test_failures_on_other_runtimes_are_told_apart():
    assert status(*records(LUCI, {"a luci": SKIPPED, "a onert": KNOWN, "b onert": WRONG})).remarks == [
        "claim on luci: 0 of 2 tested",
        "outside the claim, on onert: 1 known, 1 unexpected",
    ]


def test_records_without_claims_need_every_runtime_to_have_run():
    onert, luci = result("s.py::a", runtime="onert", **KNOWN), result("s.py::a", runtime="luci", **SKIPPED)
    assert (status(onert).word, status(onert, luci).word) == ("reproduces", "partly run")
    nnapi = result("s.py::b", runtime="onnxruntime:nnapi", **SKIPPED)
    assert (status(result(**KNOWN), nnapi).word, status(result(), nnapi).word) == ("reproduces", "partly run")


def test_the_setting_that_is_lacking_is_named():
    assert status(*records(PLACES, {"a": ENDED})).remarks == ["claim on onnxruntime (android): 0 of 1 tested"]
    assert status(*records(PHONE, {"a": {}})).remarks == ["claim (android or ipad): 0 of 1 tested"]


def test_a_claim_in_two_files_needs_both():
    halves = [
        [*records(Suite(claim=Claim(also_in=other), cases=[case("a")]), {"a": {}}, file=f"suites/{own}")]
        for own, other in (("x.py", "y.py"), ("y.py", "x.py"))
    ]
    assert (status(*halves[0]).word, status(*halves[0]).remarks) == ("partly run", ["suites/y.py did not run"])
    assert status(*halves[0], *halves[1]).word == "passes"


def test_a_strip_is_green_only_where_the_claim_was_tested(tmp_path):
    for suite, runs, word in (
        (SLOW, {"a": NOT_TIMED}, "partly run"),
        (TWO, {"old": {}}, "partly run"),
        (TWO, {"control": {}}, "partly run"),
        (SLOW, {"a": timed(1)}, "ok"),
        (PLACES, {"a": {}}, "ok"),
    ):
        (issue,) = build(write_run(tmp_path / "run.jsonl", *records(suite, runs))).issues
        assert [stretch.word for stretch in issue.strips[0].stretches] == [word]


def test_every_variant_of_a_check_with_a_known_failure_is_needed():
    @pytest.mark.opgold(known=[wrong()])
    @pytest.mark.parametrize("op", ["x", "y"])
    def check(opgold_target, op): ...

    suite, checks = Suite(cases=[case("control")]), checks_in(SimpleNamespace(test_it=check, test_plain=lambda: None))
    assert status(*records(suite, {"control": {}, "test_it[x]": KNOWN}, checks)).word == "partly run"
    assert status(*records(suite, {"test_it[x]": KNOWN, "test_it[y]": {}}, checks)).word == "reproduces"


@pytest.mark.parametrize(
    ("claim", "complaint"),
    [
        ({"cases": ["test_man"]}, "test_main"),
        ({"runtime": "luci"}, "none of its cases runs"),
        ({"runtime": "luci", "cases": "a"}, "never runs on luci"),
        ({"runtime": "onert==1.0"}, "names no release"),
        ({"runtime": "lucy"}, "luci"),
        ({"requires": "a phone"}, "takes a Requires"),
    ],
)
def test_a_claim_that_could_never_be_met_is_refused(claim, complaint):
    with pytest.raises(BadInput, match=complaint):
        validate(Suite(runtimes=["onert"], claim=Claim(**claim), cases=[case("a")]), [Check("test_main")])


def test_a_model_with_no_history_is_not_called_regressed():
    failed = Result.from_record(result("model.onnx", **WRONG))
    assert (summary.headline(failed), summary.tally([failed])) == ("wrong (unexpected)", "1 unexpected")
    assert "regressed" not in "".join([summary.explain(failed), *summary.by_issue([failed])])


SUITE = """
def relu(name, y=1.0, **fields):
    return Case(name, Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected={"y": [y]}, **fields)

suite = Suite(issue="https://example.org/issues/%d", %s)
"""
CHECK = """
@pytest.mark.opgold(%s)
def test_main(opgold_target):
    opgold_target.run(relu("own"))
"""
PLAIN_CHECKS = """
import pytest
from opgold import Case, Onnx

@pytest.mark.opgold(issue="https://example.org/issues/plain")
@pytest.mark.parametrize("name", ["kept", "left-out"])
def test_outside_any_suite(opgold_target, name):
    opgold_target.run(Case(name, Onnx("y = Relu(x)"), inputs={"x": [1.0]}))
"""


def test_real_runs(tmp_path):
    old = 'relu("old", known=Known("onnxruntime<1.20", outcome="wrong"))'
    slow = 'budgets=Absolute(ms=1e-9, hardware="iPad13,8"), known=Known("onnxruntime<1.20", outcome="slow")'
    stated = 'claim=Claim(cases=["a", "test_main"]), cases=[relu("a"), relu("left-out")]'
    suites = [
        ("partly run", f'cases=[{old}, relu("left-out", 2.0, known=Known("onnxruntime", outcome="wrong"))]', ""),
        ("not run", f'cases=[relu("slow", {slow})]', ""),
        ("partly run", stated, CHECK % 'requires=Requires("a phone", lambda on: False)'),
        ("passes", stated, CHECK % ""),
        ("fixed", 'cases=[relu("left-out")]', CHECK % 'known=[Known("onnxruntime<1.20", outcome="wrong")]'),
    ]
    for number, (_, fields, check) in enumerate(suites):
        write_suite(tmp_path, SUITE % (number, fields) + check, f"s{number}")
    (tmp_path / "test_plain.py").write_text(PLAIN_CHECKS)
    run = run_pytest("suites", "test_plain.py", "-k", "not left-out", cwd=tmp_path)
    assert "partly run  https://example.org/issues/plain" in run.output
    for number, (word, *_) in enumerate(suites):
        assert f"{word:<12}https://example.org/issues/{number}" in run.output


MADE_BY_PYTEST = """
RIGHT = Case("it", Onnx("y = Relu(x)"), inputs={"x": [1.0]}, expected={"y": [1.0]})

@pytest.fixture(params=["one", "two"])
def kind(request):
    return request.param

@pytest.fixture
def wrapped(opgold_target):
    return opgold_target

@pytest.mark.opgold(issue="https://example.com/fixture", runtimes=["onnxruntime", "onnxruntime:unoptimised"])
def test_fixture(opgold_target, kind):
    opgold_target.run(RIGHT)

@pytest.mark.opgold(issue="https://example.com/keywords")
@pytest.mark.parametrize(argnames="name", argvalues=["one", "two"])
def test_keywords(opgold_target, name):
    opgold_target.run(RIGHT)

def test_one(opgold_target):
    opgold_target.run(RIGHT)

def test_indirect(wrapped):
    wrapped.run(RIGHT)

suite = Suite(issue="https://example.com/indirect")
"""


@pytest.mark.parametrize(("chosen", "word"), [("", "passes"), ("one", "partly run")])
def test_checks_are_counted_as_pytest_makes_them(tmp_path, chosen, word):
    write_suite(tmp_path, MADE_BY_PYTEST)
    output = run_pytest("suites", "-k", chosen, cwd=tmp_path).output
    for issue in ("fixture", "keywords", "indirect"):
        assert f"{word:<12}https://example.com/{issue}" in output


def test_deselecting_another_file_on_the_same_issue_does_not_fix_it(tmp_path):
    source = """
    known = [Known({on!r}, outcome="wrong")]
    case = Case("it", Onnx("y = Relu(x)"), inputs=dict(x=[1.0]), expected=dict(y=[{y}]), known=known)
    suite = Suite(issue="https://example.com/1", cases=[case])
    """
    write_suite(tmp_path, source.format(on="onnxruntime<1.20", y=1.0), "ended")
    write_suite(tmp_path, source.format(on="onnxruntime", y=2.0), "deeper/open")
    ended, still_open = (run_pytest("suites", "-k", f"{name}.py", cwd=tmp_path).record for name in ("ended", "open"))
    assert (status(ended).word, status(ended).remarks) == ("partly run", ["suites/deeper/open.py did not run"])
    assert status(ended, still_open).word == "reproduces"
