"""A case among others, a session over several checks, and what surrounds a check."""

import shlex
import sys
import time

import numpy as np
import pytest

import opgold
from opgold import Case, Onnx, OpgoldError, Session
from support.runs import run_opgold

LOOP = """y = Loop(n, c, x) <body = b (int64 i, bool ci, float[1] v) => (bool co, float[1] vo) {
    co = Identity(ci)
    vo = Neg(v)
}>"""
ONE = {"inputs": {"x": [1.0]}, "expected": {"y": [1.0]}}
SUITE = """from opgold import *
suite = Suite(cases=[Case(f"c{i}", Onnx("y = Neg(x)"), inputs={"x": [1.0]}%s) for i in range(%d)])"""


def looping(rounds, timeout):
    model = Onnx(LOOP, constants={"n": np.array(rounds), "c": np.array(True)}, outputs={"y": "float[1]"})
    return Case("long", model, timeout=timeout, **ONE)


def relu(name, expected=ONE["expected"]):
    return Case(name, Onnx("y = Relu(x)"), inputs=ONE["inputs"], expected=expected)


def test_a_slow_neighbour_neither_hides_a_timeout_nor_makes_one(session):
    def slowly(x):
        time.sleep(2)
        return {"y": x}

    assert session.check([looping(400_000, 0.03), relu("slow", slowly)])[0].outcome == "timeout"
    assert session.check([looping(2, 1.5), relu("slow", slowly)]).ok


def test_the_check_after_an_interrupt_does_not_wait_for_the_last(session):
    def interrupt(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        session.check([looping(10**15, 10**6), relu("interrupted", interrupt)])
    assert session.check(relu("after")).ok


def test_goldens_are_on_disk_when_a_check_returns(session, tmp_path):
    (path := tmp_path / "many.py").write_text(SUITE % ("", 25))
    with Session(update_golden=True) as updating:
        assert updating.check(path).ok
        assert session.check(path).ok


@pytest.mark.parametrize("command", [["check"], ["compare", "--seconds", "0.01"]])
def test_an_expectation_that_names_no_case_is_red(tmp_path, command):
    (tmp_path / "a.py").write_text(SUITE % (", expected={'y': [-1.0]}", 1))
    entry = 'runtime = "onnxruntime"\noutcome = "ok"\ncases = ["a.py::typo"]'
    (tmp_path / "e.toml").write_text(f"format = 1\n[[expect]]\n{entry}\n")
    run = run_opgold(*command, "a.py", "--expectations", "e.toml", cwd=tmp_path)
    assert run.status == 1
    assert "names a.py::typo, and there is no such case" in run.output


def test_expectations_are_given_by_path():
    with pytest.raises(OpgoldError, match="takes the path of a file"):
        opgold.check(relu("c"), expectations={"c": "wrong"})


def test_a_mistyped_command_gets_a_suggestion(tmp_path):
    run = run_opgold("chek", cwd=tmp_path)
    assert run.status == 2
    assert "Did you mean 'check'" in run.output


def test_a_session_reads_its_expectations_afresh(tmp_path):
    entry = 'runtime = "onnxruntime"\noutcome = "wrong"\ncases = ["c"]'
    (path := tmp_path / "e.toml").write_text(f"format = 1\n[[expect]]\n{entry}\n")
    with Session(expectations=path) as session:
        assert session.check(relu("c", {"y": [2.0]})).ok
        path.write_text("format = 1\n")
        assert not session.check(relu("c", {"y": [2.0]})).ok


def test_a_session_tries_again_for_what_could_not_be_had(session, tmp_path):
    python = tmp_path / "python"
    with pytest.raises(OpgoldError, match="is not a program"):
        session.check(relu("c"), runtime=f"onnxruntime@{python}")
    python.write_text(f'#!/bin/sh\nexec {shlex.quote(sys.executable)} "$@"\n')
    python.chmod(0o755)
    assert session.check(relu("c"), runtime=f"onnxruntime@{python}").ok
