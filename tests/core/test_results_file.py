import json
import os
from pathlib import Path

import pytest

from opgold.engine.results_file import ResultsFile
from opgold.extend import BadInput
from support.reports import result


def read(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_on(path, *cases, planned=None, faults=()):
    file = ResultsFile(path)
    file.begin(planned)
    for case in cases:
        file.write(result(case))
    file.close(faults)
    return path


@pytest.mark.parametrize(
    "content",
    [b"\x08\x09:\x05onnx", b"from opgold import *\n", b'{"format": 1, "times": []}\n', b'{"case": "a"}\n', b"{\n"],
)
@pytest.mark.parametrize("after_records", [False, True])
def test_a_file_that_opgold_did_not_write_is_never_replaced(tmp_path, content, after_records):
    path = run_on(tmp_path / "r.jsonl", *["a"] * after_records)
    path.write_bytes(before := path.read_bytes() + content)
    with pytest.raises(BadInput, match="not a results file"):
        ResultsFile(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("kept", [0, 5, 60, -1])
def test_its_own_file_is_replaced_even_if_cut_short(tmp_path, kept):
    path = run_on(tmp_path / "r.jsonl", "a", "b")
    path.write_bytes(path.read_bytes()[:kept])
    assert [record["case"] for record in read(run_on(path, "c"))] == ["c"]


def test_nothing_changes_until_the_run_begins(tmp_path):
    old = run_on(tmp_path / "old.jsonl", "a")
    before = old.read_bytes()
    for path in (old, tmp_path / "new" / "folder" / "r.jsonl"):
        ResultsFile(path).close(["Bad usage."])
    assert ([*tmp_path.iterdir()], old.read_bytes()) == ([old], before)
    file = ResultsFile(old)
    file.begin(3)
    assert old.read_bytes() == b""
    file.close()


def test_a_second_run_on_one_file_is_refused_and_the_first_loses_nothing(tmp_path):
    first = ResultsFile(path := tmp_path / "r.jsonl")
    first.begin(2)
    first.write(result("a"))
    (tmp_path / "link").symlink_to(path)
    with pytest.raises(BadInput, match="Another run is writing"):
        ResultsFile(tmp_path / "link")
    first.write(result("b"))
    first.close()
    assert [record["case"] for record in read(path)] == ["a", "b"]
    ResultsFile(path).close()


def test_records_carry_the_plan_and_the_last_one_the_faults(tmp_path):
    records = read(run_on(tmp_path / "r.jsonl", "a", "b", planned=3, faults=["Interrupted."]))
    assert [(each["planned"], each.get("faults")) for each in records] == [(3, None), (3, ["Interrupted."])]
    assert [each["planned"] for each in read(run_on(tmp_path / "r.jsonl", "a", "b"))] == [0, 2]
    file = ResultsFile(tmp_path / "r.jsonl")
    file.begin(None)
    file.write(result("a") | {"planned": 7})
    file.write(result("b"))
    file.close()
    assert [each["planned"] for each in read(file.path)] == [7, 7]


@pytest.mark.parametrize("planned", [None, 2])
def test_a_pipe_gets_each_record_once_and_the_faults_too(planned):
    reading, writing = os.pipe()
    with open(reading) as pipe:
        run_on(Path(f"/dev/fd/{writing}"), "a", "b", planned=planned, faults=["Idle."])
        os.close(writing)
        records = [*map(json.loads, pipe)]
    assert [(each["case"], each.get("faults")) for each in records] == [("a", None), ("b", ["Idle."])]
    assert records[-1]["planned"] == 2


def test_standard_output_keeps_what_it_already_had(capfd):
    os.write(1, b"An earlier line\n")
    run_on(Path("/dev/stdout"), "a", planned=1)
    earlier, record = capfd.readouterr().out.splitlines()
    assert (earlier, json.loads(record)["case"]) == ("An earlier line", "a")
