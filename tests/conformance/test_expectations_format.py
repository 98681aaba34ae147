"""Reading an expectations file, and editing its text."""

import random
import re
from pathlib import Path

import pytest

from opgold.extend import BadInput
from opgold.suite.expectations import Expectations
from opgold.suite.expectations_draft import Draft
from opgold.suite.target import Setting

PATH = Path("mine.toml")
HERE = Setting("onnxruntime", "", "1.32.0", "host", "linux", "x86_64", "some processor")
WRONG = {"runtime": "onnxruntime", "outcome": "wrong"}


def file(*entries):
    return "format = 1\n" + "".join(
        "\n[[expect]]\n" + "".join(f"{key} = {value!r}\n" for key, value in {**WRONG, "cases": ["a"], **each}.items())
        for each in entries
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_it_is_read_as_any_editor_saves_it(tmp_path, encoding, newline):
    path = tmp_path / "mes attentes é.toml"
    path.write_bytes(file({"cases": ["modèle 1"]}).rstrip().replace("\n", newline).encode(encoding))
    assert Expectations.read(path).deciding("modèle 1", HERE).known.outcome == "wrong"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (file({"outcome": "error"}), "Unknown known outcome 'error'"),
        (file({"outcome": "unavailable"}), "Unknown known outcome"),
        (file({"outcome": "refused", "stage": "load"}), "part of its message"),
        (file({"outcome": "refused", "stage": "load", "message": " "}), "message takes text"),
        (file({"outcome": "crash", "stage": "run"}), "its signal"),
        (file({"outcome": "ok", "stage": "run"}), "takes no stage"),
        (file({}, {"mesage": "x"}), "number 2: Unknown key 'mesage'. Did you mean 'message'?"),
        (file({"runtime": "onxruntime"}), "Did you mean 'onnxruntime'?"),
        (file({"runtime": ["onnxruntime"]}), "runtime takes text"),
        (file({"arch": "x86"}), "Unknown architecture"),
        (file({"device": "linux"}), 'Write device="host"'),
        (file({"device": "android:123"}), "Leave the serial out"),
        (file({"outcome": "crash", "stage": "run", "signal": "SEGV"}), "is no signal"),
        *(
            (file({"runtime": f"litert{each}"}), "No release")
            for each in (">=1.20,<1.3", ">=2,<2.0", ">2,<=2", "==2,==3")
        ),
        (file({"cases": "a"}), "cases takes a list"),
        (file({"cases": [1]}), "cases takes text"),
        (file({"sometimes": "no"}), "true or false"),
        ("format = 1\n[[expect]]\ncases = []", "has no runtime"),
        ("format = 1\n[expect]", "double brackets"),
        ("format = 1\n[[expects]]", "Did you mean 'expect'?"),
        ("format = 2", "Upgrade opgold"),
        ("[project]\nname = 'mine'", "is no expectations file"),
        ("format = 1\n<<<<<<< HEAD", "line 2"),
    ],
)
def test_a_mistake_is_named(text, complaint):
    with pytest.raises(BadInput, match=rf"mine\.toml.*{re.escape(complaint)}"):
        Expectations.parse(text, PATH)


@pytest.mark.parametrize(
    ("entries", "winner"),
    [
        ([{}, {}], 1),
        ([{"arch": "x86_64"}, {}], 0),
        ([{"runtime": "onnxruntime==1.32.0"}, {"runtime": "onnxruntime>=1.20"}], 0),
        ([{}, {"arch": "arm64"}, {"device": "android"}, {"runtime": "onnxruntime<1.32"}, {"runtime": "litert"}], 0),
        (
            [
                {"runtime": "onnxruntime==1.32.0", "device": each, "arch": "x86_64"}
                for each in ("host", ["host", "ipad"])
            ],
            0,
        ),
    ],
)
def test_the_closest_entry_decides_and_then_the_last(entries, winner):
    table = Expectations.parse(file(*entries), PATH)
    assert table.deciding("a", HERE) is table.entries[winner]
    assert sum(known.applies(HERE) for known in table.as_known("a")) == 1


@pytest.mark.parametrize("releases", [">=1.32,<=1.32", "==1.32.*", ">=1.4,<1.33", "~=1.30,!=1.31"])
def test_narrow_ranges_and_exit_statuses_are_accepted(releases):
    crash = {"runtime": f"onnxruntime{releases}", "outcome": "crash", "stage": "run", "signal": ["exit 3", "SIGBUS"]}
    assert Expectations.parse(file(crash), PATH).deciding("a", HERE)


def test_a_closer_ok_takes_a_known_failure_away():
    table = Expectations.parse(file({}, {"outcome": "ok", "arch": "x86_64"}), PATH)
    assert not any(known.applies(HERE) for known in table.as_known("a"))


AWKWARD = """\
# heading [[expect]]
format = 1  # one

[[ expect ]]  # two
runtime = 'onnxruntime'
outcome = "wrong"
why = '''
[[expect]]
cases = ["not this"] # nor this
'''
"cases" = [ "a", 'b # ]',  # about b
  # between
  "c\\"" ]  # three

# about the next
[[expect]]
cases = ["d"]
runtime = "litert"
outcome = "wrong"
# the end"""


def test_an_edit_changes_only_the_lists_that_it_must():
    draft = Draft(AWKWARD, PATH)
    draft.add("e", {"runtime": "litert", "outcome": "wrong"})
    assert draft.text() == AWKWARD.replace('["d"]', '[\n    "d",\n    "e",\n]') + "\n"


def test_a_new_entry_may_hold_lists():
    draft = Draft("# mine", PATH)
    for case in "ba":
        draft.add(case, {"runtime": "litert", "outcome": "wrong", "arch": ("x86_64", "arm64")})
    fields = 'runtime = "litert"\noutcome = "wrong"\narch = ["x86_64", "arm64"]\n'
    assert draft.text() == f'# mine\nformat = 1\n\n[[expect]]\n{fields}cases = [\n    "a",\n    "b",\n]\n'


def test_a_new_case_does_not_inherit_a_cause():
    draft = Draft(AWKWARD, PATH)
    draft.add("e", WRONG)
    assert Expectations.parse(draft.text(), PATH).deciding("e", HERE).known.why == ""


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_keep_every_comment_and_every_other_case(seed):
    rng, text = random.Random(seed), AWKWARD
    cases = {"a", "b # ]", 'c"', "d"}
    for _ in range(6):
        draft = Draft(text, PATH)
        for case in rng.sample(sorted(cases), rng.randint(0, len(cases))):
            draft.remove(case, lambda _: True)
            cases.remove(case)
        for _ in range(rng.randint(0, 2)):
            case = "x" + "".join(rng.choices("a\"'\\#],\n\x7f\x1bé😀", k=4))
            refusal = {"outcome": "refused", "stage": "load", "message": case}
            draft.add(case, WRONG | rng.choice([{}, {"runtime": "litert"}, refusal]))
            cases.add(case)
        text = draft.text()
        assert set(Expectations.parse(text, PATH).by_case) == cases
        for comment in ("heading", "one", "two", "about b", "between", "three", "about the next", "the end"):
            assert text.count(f"# {comment}") == 1


def test_a_layout_that_cannot_be_edited_is_refused():
    with pytest.raises(BadInput, match="as it is laid out"):
        Draft('format = 1\nexpect = [{runtime = "litert", outcome = "wrong", cases = ["a"]}]', PATH)
