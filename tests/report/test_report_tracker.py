import pytest

from opgold.errors import BadInput
from opgold.report.tracker import Ticket, Tracker
from support.github_api import TOKEN, serving
from support.reports import KNOWN, SKIPPED, build, result, write_run
from support.runs import run_opgold

HOUR = 3600


def url(number, kind="issues"):
    return f"https://github.com/acme/runtime/{kind}/{number}"


@pytest.fixture(autouse=True)
def github(tmp_path, monkeypatch):
    with serving() as server:
        monkeypatch.setenv("OPGOLD_GITHUB_API", server.url)
        monkeypatch.setenv("OPGOLD_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        for name in ("GITHUB_TOKEN", "GH_TOKEN"):
            monkeypatch.delenv(name, raising=False)
        yield server


def ask(*numbers, at=0):
    warnings = []
    tracker = Tracker(warnings.append, clock=lambda: at)
    return [tracker.ticket(url(number)) for number in numbers], " ".join(warnings)


def test_disagreements_are_flagged_and_only_on_request(github, tmp_path):
    fixed = {"fixed_in": "1.2", "tracks_bug": True}
    evidence = {
        1: ("closed", KNOWN),
        2: ("open", fixed),
        3: ("open", KNOWN),
        4: ("closed", fixed),
        5: ("open", SKIPPED),
    }
    for number, (state, _) in evidence.items():
        github.issue(number, state)
    run = write_run(tmp_path / "run.jsonl", *(result(str(n), issue=url(n), **own) for n, (_, own) in evidence.items()))
    assert run_opgold("report", run, cwd=tmp_path).status == 0
    assert not github.requests
    done = run_opgold("report", run, "--github", cwd=tmp_path)
    flags = [line for line in done.output.splitlines() if " but " in line]
    assert (done.status, flags) == (0, [f"closed but still reproduces: {url(1)}", f"open but fixed: {url(2)}"])
    for name in ("report.html", "report.md"):
        text = (tmp_path / "reports/latest" / name).read_text()
        assert (text.count("closed but still reproduces"), text.count("open but fixed")) == (1, 1)


def test_a_run_on_an_old_release_does_not_contradict_the_tracker(github, tmp_path):
    github.issue(1, "closed")
    newer = write_run(tmp_path / "1.jsonl", result(version="2", issue=url(1)))
    report = build(newer, write_run(tmp_path / "2.jsonl", result(version="1", issue=url(1), **KNOWN)))
    report.ask(Tracker(print))
    assert [(issue.status, issue.ticket.state, issue.flag) for issue in report.issues] == [("reproduces", "closed", "")]


def test_every_state(github):
    github.issue(1, "open", state_reason="reopened")
    github.issue(2, "closed", state_reason="not_planned")
    github.issue(3, "closed", pull_request={"merged_at": "2030-01-01T00:00:00Z"})
    github.issue(4, "closed", pull_request={"merged_at": None})
    github.answer(5, 410, message="This issue was deleted")
    tickets, warnings = ask(1, 2, 3, 4, 5, 6)
    states = ["open", "closed as not planned", "merged", "closed unmerged", "deleted", "not found"]
    assert (tickets, warnings) == ([*map(Ticket, states)], "")
    assert Tracker(print).ticket(url(3, "pull") + "#issuecomment-1") == Ticket("merged")
    assert Tracker(print).ticket("https://tracker.example/acme/runtime/issues/1") is None


def test_gone_means_deleted_only_when_github_says_so(github):
    github.retired = ["2022-11-28"]
    github.issue(1, "open")
    github.answer(2, 410, message="Issues are disabled for this repo")
    tickets, warnings = ask(1, 2)
    assert tickets == [Ticket("open"), None]
    assert "status 410" in warnings


def test_a_moved_issue_is_followed_with_the_token(github, monkeypatch):
    monkeypatch.setenv("GH_TOKEN", f"{TOKEN}\n")
    github.answer(1, 301, {"Location": f"{github.url}/repositories/99/issues/40"})
    github.issue(40, "open", path="/repositories/99/issues/40", repository="acme/kernels")
    assert ask(1) == ([Ticket("open", "https://github.com/acme/kernels/issues/40")], "")
    assert [headers["Authorization"] for _, headers, _ in github.requests] == [f"Bearer {TOKEN}"] * 2


def test_one_bad_answer_spares_the_rest(github):
    with serving() as other:
        github.answer(1, 301, {"Location": f"{other.url}/repos/acme/runtime/issues/1"})
        github.answer(2, 307, {"Location": "/repos/acme/runtime/issues/2"})
        github.answer(3, 500)
        github.answer(4, 200)
        github.answer(5, 403, message="Resource protected by organization SAML enforcement")
        github.issue(6, "open")
        tickets, warnings = ask(1, 2, 3, 4, 5, 6)
    assert (tickets, other.requests) == ([None] * 5 + [Ticket("open")], [])
    assert warnings.count("cannot be used") == 5


def test_answers_are_cached_then_revalidated(github, tmp_path):
    github.issue(1, "open")
    assert ask(1) == ask(1, at=HOUR - 1) == ask(1, at=HOUR + 1) == ([Ticket("open")], "")
    github.issue(1, "closed")
    assert ask(1, at=3 * HOUR)[0] == [Ticket("closed")]
    for file in (tmp_path / "cache/github").iterdir():
        file.write_text("{")
    assert ask(1, at=3 * HOUR)[0] == [Ticket("closed")]
    assert [status for _, _, status in github.requests] == [200, 304, 200, 200]


def test_a_spent_limit_is_respected_until_it_resets(github):
    for number in (1, 2):
        github.issue(number, "open")
    github.remaining, github.reset = 1, 2 * HOUR
    tickets, warnings = ask(1, 2, 3)
    assert tickets == [Ticket("open"), None, None]
    assert "for about 120 min more. Set GITHUB_TOKEN" in warnings
    assert ask(1, 2, at=HOUR + 1)[0] == [Ticket("open", as_of="1970-01-01"), None]
    assert len(github.requests) == 1
    github.remaining = 60
    assert ask(2, at=2 * HOUR) == ([Ticket("open")], "")


@pytest.mark.parametrize(
    ("status", "headers", "minutes"), [(429, {"Retry-After": "300"}, 5), (403, {"Retry-After": "120"}, 2), (403, {}, 1)]
)
def test_a_secondary_limit_stops_the_questions(github, status, headers, minutes):
    github.answer(1, status, headers, "You have exceeded a secondary rate limit.")
    assert f"about {minutes} min" in ask(1, 2)[1]
    assert (ask(2, at=minutes * 60 - 1)[0], len(github.requests)) == ([None], 1)


def test_a_bad_token_is_named_but_never_shown(github, monkeypatch):
    monkeypatch.setenv("GITHUB_TOKEN", "expired-value")
    tickets, warnings = ask(1, 2)
    assert (tickets, len(github.requests)) == ([None, None], 1)
    assert "rejects the token" in warnings
    assert "expired-value" not in warnings
    monkeypatch.setenv("GITHUB_TOKEN", "two\nlines")
    with pytest.raises(BadInput, match="characters that no token has"):
        ask(1)


def test_a_server_that_hangs_up_costs_one_warning(github):
    github.verify_request = lambda *_: False
    tickets, warnings = ask(1, 2)
    assert (tickets, warnings.count("cannot be reached")) == ([None, None], 1)
