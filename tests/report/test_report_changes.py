from pathlib import Path

import pytest

from opgold.report.writers import write_all
from support.reports import (
    ISSUE,
    KNOWN,
    LINUX,
    SKIPPED,
    WRONG,
    build,
    changes,
    differs,
    placed,
    result,
    timed,
    write_run,
)

CRASH = {"outcome": "crash", "stage": "run", "signal": "SIGSEGV"}
ERROR = {"outcome": "error", "verdict": "error", "message": "Stale golden."}
SLOW = {**WRONG, "outcome": "slow", **timed(3, conclusion="slow")}
INCONCLUSIVE = timed(2, conclusion="inconclusive")
ABSENT = None


def refused(message):
    return KNOWN | {"outcome": "refused", "stage": "load", "message": message}


@pytest.fixture
def run(tmp_path):
    return lambda name, *records: write_run(tmp_path / f"{name}.jsonl", *records)


@pytest.mark.parametrize(
    ("before", "after", "kind", "red"),
    [
        ({}, {}, None, False),
        ({}, WRONG, "new failure", True),
        ({}, KNOWN, "new failure", True),
        (KNOWN, KNOWN, None, False),
        (KNOWN, WRONG, "new failure", True),
        (WRONG, WRONG, "still failing", False),
        (KNOWN, KNOWN | CRASH, "fails differently", False),
        (KNOWN, CRASH | {"verdict": "changed"}, "fails differently", True),
        (KNOWN | differs("values"), KNOWN | differs("shape"), "fails differently", False),
        (KNOWN, KNOWN | differs("shape"), None, False),
        (refused("a.cc:10 : node 'n_1' has rank 7"), refused("b.cc:92 : node 'n_2' has rank 8"), None, False),
        (refused("Unsupported rank"), refused("Unsupported type"), "fails differently", False),
        (ABSENT, WRONG, "new failure", True),
        (ABSENT, KNOWN, None, False),
        (SKIPPED, WRONG, "new failure", True),
        (KNOWN, {}, "fix", False),
        (ABSENT, {"verdict": "fixed"}, "fix", False),
        (KNOWN, {"outcome": "refused"}, "fix", False),  # where the right behaviour is to refuse
        ({}, SKIPPED, "no longer ran", True),
        (KNOWN, ABSENT, "no longer ran", True),
        (SKIPPED, ABSENT, None, False),
        (SKIPPED, SKIPPED, None, False),
        (ERROR, ERROR, "harness error", True),
        (placed(5, 1), placed(4, 2), "placement change", True),
        (placed(4, 2), placed(5, 1), "placement change", False),
        (placed(5, 1), placed(3, 1), None, False),
        (placed(5, 1), placed(0, 6) | WRONG | {"outcome": "misplaced"}, "placement change", True),
        (timed(1), SLOW, "slowdown", True),
        (timed(1), timed(1.5), "slowdown", False),
        (timed(1), timed(1.06), None, False),
        (timed(1), timed(1.5) | {"environment": LINUX | {"hardware": "Another"}}, None, False),
        (SLOW, timed(1), "fix", False),
        (SLOW, INCONCLUSIVE, None, False),
        (SLOW | {"verdict": "known"}, INCONCLUSIVE | {"verdict": "skipped"}, "no longer ran", False),
    ],
)
def test_each_kind_of_change(run, before, after, kind, red):
    old, new = (
        run(name, result("control", version), *([] if fields is ABSENT else [result("a", version, **fields)]))
        for name, version, fields in (("old", "1.9", before), ("new", "1.10", after))
    )
    for report in (build(new, baseline=[old]), build(new, old)):
        assert (changes(report), report.red) == ({("a", kind, red)} if kind else set(), red)


def test_shards_are_one_run_and_a_lost_case_shows(run):
    old = run("old-1", result("a"), result("b")), run("old-2", result("c"), result("d"))
    assert (changes(build(*old)), len(build(*old).current)) == (set(), 4)
    new = run("new-1", result("a"), result("c", **KNOWN)), run("new-2", result("b"))
    assert changes(build(*old, *new)) == {("c", "new failure", True), ("d", "no longer ran", True)}
    selection = build(*old, *new, partial=True)
    assert changes(selection) == {("c", "new failure", True)}
    assert "leaves out 1 of the baseline's results" in selection.scope


@pytest.mark.parametrize(("cases", "said"), [("a", "1 has a baseline."), ("ab", "2 have a baseline.")])
def test_the_scope_counts_the_results_that_have_a_baseline(run, cases, said):
    old, new = (run(name, *map(result, cases)) for name in ("old", "new"))
    assert said in build(old, new).scope


def test_a_selection_in_between_does_not_hide_a_regression(run):
    files = run("1", result("a"), result("b")), run("2", result("a")), run("3", result("a"), result("b", **KNOWN))
    assert changes(build(*files)) == {("b", "new failure", True)}


def test_machines_and_phones_of_one_name_are_kept_apart(run):
    mac = {"environment": LINUX | {"system": "macos", "arch": "arm64"}}
    phones = [{"device": "android", "environment": {"hardware": "Pixel", "api_level": level}} for level in (28, 34)]
    unreached = result("b", None, runtime="onnxruntime:nnapi", device="android", environment={}, **SKIPPED)
    files = [run("linux", result()), run("mac", result(**mac, **KNOWN)), run("28", result(**phones[0]))]
    report = build(*files, run("34", result(**phones[1], **KNOWN), unreached))
    assert {each.place for each in report.current} == {
        "host (linux x86_64)",
        "host (macos arm64)",
        "android (Pixel, API 28)",
        "android (Pixel, API 34)",
    }
    assert not report.red


def test_a_device_that_only_the_given_baseline_has_is_lost(run):
    old, new = run("old", result(), result(device="ipad")), run("new", result())
    assert [change.record.device for change in build(new, baseline=[old]).changes] == ["ipad"]
    assert changes(build(old.parent, baseline=[old])) == {("a", "no longer ran", True)}
    assert not build(new, baseline=[new]).red


def test_a_device_on_which_nothing_ran_is_red(run):
    assert build(run("none", result(**SKIPPED))).headline.startswith("Nothing ran, so")
    report = build(run("some", result(), result(device="ipad", environment={}, **SKIPPED)))
    assert (report.red, report.headline) == (True, "Nothing ran on ipad")


def test_the_previous_run_is_found_beside_a_named_one(tmp_path, monkeypatch):
    runs = tmp_path / "reports/runs"
    write_run(runs / "0.jsonl", result(runtime="luci", **WRONG), result("unrelated", **WRONG))
    write_run(runs / "1.jsonl", result())
    named = write_run(runs / "2.jsonl", result(**KNOWN))
    write_run(runs / "3.jsonl", result())
    monkeypatch.chdir(runs.parent)
    assert changes(build(Path("runs", named.name))) == {("a", "new failure", True)}
    assert ("a", "fix", False) in changes(build())


def test_a_comparison_is_held_against_its_own_baseline(run):
    sides = [{"details": {"side": side}} for side in ("baseline", "candidate")]
    report = build(run("compare", result("fp32", "1.3", **sides[0], **WRONG), result("fp16", "1.2", **sides[1])))
    assert (changes(report), report.red) == ({("fp16", "fix", False)}, False)


def test_a_comparison_that_was_cut_short_shows_nothing_to_be_right(run, tmp_path):
    report = build(run("compare", result(details={"side": "baseline"})))
    write_all(report, tmp_path)
    assert (report.red, report.current) == (True, [])


def test_a_sweep_gives_a_strip_in_order_of_release(run):
    too_old = SKIPPED | {"predates": True, "tracks_bug": True}
    history = {"1.10": KNOWN, "1.2": {}, "1.1": too_old, "1.9": KNOWN, "1.8": KNOWN, "1.11": {"fixed_in": "1.11"}}
    records = [result("bug", version, issue=ISSUE, **fields) for version, fields in history.items()]
    report = build(run("sweep", *records, *(result("control", version, issue=ISSUE) for version in history)))
    (issue,) = report.issues
    assert (issue.name, issue.status, issue.whole.remarks, report.red) == (
        "acme/runtime#7",
        "fixed",
        ["fixed in 1.11"],
        False,
    )
    assert [f"{each.word} {each.span}" for each in issue.strips[0].stretches] == [
        "partly run 1.1",
        "ok 1.2",
        "wrong 1.8 to 1.10 (3)",
        "ok 1.11",
    ]


def test_a_case_that_only_one_release_had_does_not_split_a_strip(run):
    swept = [result("a", version, issue=ISSUE, **KNOWN) for version in ("1", "2")]
    (issue,) = build(run("run", *swept, result("b", "2", issue=ISSUE, **KNOWN | CRASH))).issues
    assert [(each.word, each.span) for each in issue.strips[0].stretches] == [("wrong", "1, 2")]


def test_an_issue_says_how_far_its_evidence_goes(run):
    doubtful = result("b", runtime="coreml", issue=ISSUE, observed=False, **SKIPPED)
    (issue,) = build(
        run("run", result(issue=ISSUE, runtime="coreml:emulated", emulated=True, **KNOWN), doubtful)
    ).issues
    assert issue.whole.remarks == ["under emulation only", "not run on coreml", "1 of 2 cases read, not observed"]
    assert issue.whole.reasons == ["1 not run: Needs a Mac."]


def test_the_trend_keeps_to_one_hardware(run):
    elsewhere = {"environment": LINUX | {"hardware": "Another"}}
    files = run("1", result(**timed(1.1))), run("2", result(**timed(9), **elsewhere)), run("3", result(**timed(1.3)))
    (timing,) = build(*files).timings
    assert [entry["ratio"] for entry in timing.trend] == [1.1, 1.3]
    assert 0 < timing.scale(1.1) < timing.scale(timing.entry["high"]) < timing.scale(2.0) < 1
