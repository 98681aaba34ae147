"""A known wrong result says how it is wrong, and another way of being wrong is `changed`."""

import numpy as np
import pytest

from opgold import Case, Known, Onnx, OpgoldError
from opgold.suite.failure import Failure
from opgold.suite.mismatch import Cause, Kind, Mismatch
from support.models import write_folder
from support.runs import run_opgold

X = np.float32([1, 2, 3, 4])
OFF = {"y": X * np.float32([1.01, 1, 1, 1])}
WAYS = {"values": "y = Relu(x)", "nan": "n = Neg(x) y = Sqrt(n)", "shape": "y = Concat<axis=0>(x, x)"}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("stated", [(), "values", ["nan", "shape"]])
def test_only_the_stated_kinds_are_known(session, way, stated):
    known = Known("onnxruntime", outcome="wrong", mismatch=stated)
    (result,) = session.check(Case("c", Onnx(WAYS[way]), inputs={"x": X}, expected=OFF, known=known))
    assert result.verdict == ("known" if not stated or way in stated else "changed")
    assert result.verdict == "known" or f'mismatch="{way}"' in result.advice


@pytest.mark.parametrize("fields", [{"outcome": "wrong", "mismatch": "value"}, {"outcome": "slow", "mismatch": "nan"}])
def test_a_kind_that_could_never_match_is_refused(fields):
    with pytest.raises(OpgoldError, match="mismatch"):
        Known("onnxruntime", **fields)


def test_an_update_records_the_kind_and_every_command_honours_the_file(tmp_path):
    folder = write_folder(tmp_path / "m", WAYS["values"], {"x": X}, OFF)
    version = run_opgold("check", "m", "--expectations=e.toml", "--update-expectations", cwd=tmp_path).record["version"]
    assert 'mismatch = "values"' in (tmp_path / "e.toml").read_text()
    commands = [["check", "m"], ["compare", "m"], ["sweep", "m", "--runtime=onnxruntime", f"--releases={version}"]]

    def endings():
        runs = [run_opgold(*command, "--expectations=e.toml", cwd=tmp_path) for command in commands]
        return {(run.status, run.records[-1]["verdict"]) for run in runs}

    assert endings() == {(0, "known")}
    (folder / "model.onnx").write_bytes(Onnx(WAYS["nan"]).build({"x": X}).data)
    assert endings() == {(1, "changed")}


@pytest.mark.parametrize("command", [["blame"], ["repro", "--out", "issue"]])
def test_the_runtime_is_not_accused_of_a_users_wrong_outputs(tmp_path, command):
    write_folder(tmp_path / "m", WAYS["values"], {"x": X}, OFF)
    run = run_opgold(*command, "m", cwd=tmp_path)
    assert run.status == 1
    assert "is not accused" in run.output
    assert not (tmp_path / "issue").exists()


def test_reduce_does_not_advise_a_report_of_an_overflow(tmp_path):
    model = Onnx("e = Exp(x) y = Softmax(e)").build({"x": X})
    (tmp_path / "m.onnx").write_bytes(model.data)
    run = run_opgold("reduce", "m.onnx", "--input", "x=[100,1,1,1]", "--runs", "1", "--out", "small", cwd=tmp_path)
    assert run.status == 0
    assert "nothing to report upstream" in run.output


def test_an_overflow_is_another_failure_than_the_runtimes_own():
    def failure(cause):
        return Failure.of("wrong", "compare", "", None, [Mismatch("y", Kind.NAN, cause=cause)])

    assert not failure(Cause.OVERFLOW).same_as(failure(Cause.RUNTIME))
    assert failure(Cause.DATA).same_as(failure(Cause.RUNTIME))  # a part of a model has no stored outputs
