"""PyTorch's models through the real torch.onnx. One session serves all, since PyTorch is slow to start."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from opgold import Case, Session, Torch, uniform
from support.pytorch import computing, need_route, two_ways
from support.runs import run_opgold

X = {"x": uniform(shape=(4, 16))}


@pytest.fixture(scope="module")
def python():
    return need_route("torch.onnx")


@pytest.fixture(scope="module")
def session(python):
    with Session() as session:
        yield session


def check(session, model, inputs=X, **fields):
    (result,) = session.check(Case("case", model, inputs=inputs, **fields))
    return result


def test_a_right_export_records_every_release_and_leaves_pytorch_in_its_workers(session):
    result = check(session, Torch(computing, expression="x.softmax(-1), x.argmax(-1), x.half() * 3"))
    assert (result.outcome, result.runtime, result.version) == ("ok", "torch.onnx", "2.13.0"), result
    assert result.golden == "eager torch 2.13.0 in float64"
    assert result.details["ran_on"].startswith("onnxruntime 1.")
    assert result.environment["onnxscript"] == "0.7.2"
    assert list(result.outputs) == ["output_0", "output_1", "output_2"]
    assert "torch" not in sys.modules


@pytest.mark.parametrize(
    ("exported", "eager"),
    [
        ("x @ x.T * 1.0001", "x @ x.T"),
        ("x.half().float().exp()", "x.exp()"),
        ("x.argmin(-1)", "x.argmax(-1)"),
        ("x.double()", "x + 1"),
    ],
)
def test_a_faulty_export_is_wrong_and_is_the_converters(session, exported, eager):
    result = check(session, Torch(two_ways, exported=exported, eager=eager))
    assert result.outcome == "wrong", result
    assert "The fault is torch.onnx 2.13.0's" in result.message


def test_the_golden_is_float64_even_where_the_module_asks_for_float32(session):
    result = check(session, Torch(computing, expression="(x.float() + torch.full([1], 1024.0)) - 1024"))
    assert result.outcome == "ok", result  # far beyond a fixed tolerance, and explained by the noisy runs
    assert 1e-5 < result.max_error < 1e-4


@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("x + torch.rand_like(x)", "random"),
        ("(x + 1e8) - 1e8", "nearly any answer"),
        ("(1 / (x * 0)).nan_to_num()", "float64"),
    ],
)
def test_what_has_no_known_answer_is_unchecked(session, expression, reason):
    (result,) = session.check(Torch(computing, expression=expression), inputs=X)
    assert result.outcome == "unavailable", result
    assert reason in result.message


def test_an_operator_that_the_exporter_lacks_is_its_refusal(session):
    result = check(session, Torch(computing, expression="x.digamma()"))
    assert (result.outcome, result.stage) == ("refused", "convert")


@pytest.mark.parametrize(
    ("expression", "inputs", "complaint"),
    [
        ("x @ x", X, "PyTorch itself cannot run the model"),
        ("x", {**X, "y": 1.0}, "forward does not take x, y"),
        ("None", X, "returns no tensor"),
        ("x", {}, "does not declare its inputs"),
    ],
)
def test_a_users_own_mistake_is_not_the_converters(session, expression, inputs, complaint):
    (result,) = session.check(Torch(computing, expression=expression), inputs=inputs)
    assert result.outcome == "error"
    assert complaint in result.message


def test_options_reach_the_exporter(session):
    model = Torch(computing, expression="x.relu()")
    assert check(session, model, options={"opset": 21}).outcome == "ok"
    assert check(session, model, options={"opset": 13, "dynamo": False}).outcome == "ok"
    assert check(session, model, options={"opset": 2, "dynamo": False}).outcome == "refused"


SCRIPT = """
import json, sys
sys.path.append(sys.argv[1])
import numpy as np, opgold, torch

class Lookup(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.table, self.drop = torch.nn.Embedding(50, 4), torch.nn.Dropout()

    def forward(self, tokens, times=1, *, shift):
        return {"rows": self.drop(self.table(tokens)) * times, "sums": self.table(tokens).sum(-1) + shift}

class Faulty(torch.nn.Module):
    def forward(self, x):
        return x + torch.compiler.is_exporting()

module, tokens, shift = Lookup(), torch.ones(2, 5, dtype=torch.int64), torch.ones(1)
with opgold.Session() as session:
    results = [
        *session.check(module, inputs={"tokens": tokens, "shift": shift}),
        *session.check(Faulty(), inputs={"x": np.ones(3, "float32")}),
    ]
print(json.dumps([module.training, *(each.outcome for each in results)]))
free = {0: torch.export.Dim("batch")}, None, None
torch.export.save(torch.export.export(module.eval(), (tokens, 3), {"shift": shift}, dynamic_shapes=free), "lookup.pt2")
"""


def test_a_callers_own_module_and_then_its_pt2_file(python, session, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    (packages,) = python.parents[1].glob(f"lib/python3.{sys.version_info.minor}/site-packages")
    done = subprocess.run([sys.executable, "script.py", packages], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [True, "ok", "wrong"]

    (result,) = session.check(tmp_path / "lookup.pt2", shapes={"tokens": (7, 5)}, runtime="onnxruntime:unoptimised")
    assert (result.outcome, result.runtime) == ("ok", "torch.onnx+onnxruntime:unoptimised"), result
    assert {name: each.shape for name, each in result.outputs.items()} == {"rows": (7, 5, 4), "sums": (7, 5)}
    assert "indices below 50" in result.notes[0]
    (result,) = session.check(tmp_path / "lookup.pt2", inputs={"tokens": np.full((2, 5), 50)})
    assert "PyTorch itself cannot run the model" in result.message


def test_repro_writes_a_script_that_exports_and_fails_in_the_users_python(python, tmp_path):
    (tmp_path / "case.py").write_text(
        "from opgold import Case, Suite, Torch, uniform\n"
        "from support.pytorch import two_ways\n"
        "suite = Suite(cases=[Case('c', Torch(two_ways, exported='-x'), inputs={'x': uniform(shape=(3,))})])\n"
    )
    arguments = ["repro", tmp_path / "case.py", f"--runtime=torch.onnx@{python}", "--runs=1", "--out", tmp_path / "out"]
    done = run_opgold(*arguments, env={"PYTHONPATH": "tests", "OPGOLD_CACHE": tmp_path / "cache"})
    assert done.status == 0, done.output
    assert "The script fails on torch.onnx 2.13.0" in done.output
    assert not list(tmp_path.glob("cache/environments/torch*"))
