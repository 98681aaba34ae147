"""PyTorch's models through the real torch.onnx. One session serves all, since PyTorch is slow to start."""

import json
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from opgold import Case, Session, Torch, uniform
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime, Target
from opgold.triage.repro.bundle import write_bundle
from opgold.triage.suspect import confirm
from support.pytorch import computing, need_route, two_ways

X = {"x": uniform(shape=(4, 16))}


@pytest.fixture(scope="module")
def python():
    return need_route("torch.onnx")


@pytest.fixture(scope="module")
def route(python):
    """As the user's own Python. .ci/run has the suites go through the environment that opgold makes."""
    return f"torch.onnx@{python}"


@pytest.fixture(scope="module")
def session(python, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPGOLD_CACHE", str(cache := tmp_path_factory.mktemp("cache")))
        with Session() as session:
            yield session
    assert not list(cache.glob("environments/*"))


@pytest.fixture
def check(session, route):
    def check(model, inputs=X, **options):
        (result,) = session.check(model, inputs=inputs, options=options, runtime=route)
        return result

    return check


def test_a_right_export_records_every_release_and_leaves_pytorch_in_its_workers(check):
    result = check(Torch(computing, expression="x.softmax(-1), x.argmax(-1), x.half() * 3"), opset=21)
    assert (result.outcome, result.runtime, result.version) == ("ok", "torch.onnx", "2.13.0"), result
    assert result.golden == "eager torch 2.13.0 in float64"
    assert result.details["ran_on"].startswith("onnxruntime 1.")
    assert result.environment["onnxscript"] == "0.7.2"
    assert list(result.outputs) == ["output_0", "output_1", "output_2"]
    assert "torch" not in sys.modules


def test_a_faulty_export_is_wrong_and_is_the_converters(check):
    exported = "x @ x.T * 1.0001, x.half().float().exp(), x.argmin(-1), x.double()"
    result = check(Torch(two_ways, exported=exported, eager="x @ x.T, x.exp(), x.argmax(-1), x + 1"))
    assert result.outcome == "wrong", result
    assert [each.output for each in result.mismatches] == [f"output_{index}" for index in range(4)]
    assert all("The fault is torch.onnx 2.13.0's" in each.text for each in result.mismatches)


def test_the_golden_is_float64_even_where_the_module_asks_for_float32(check):
    result = check(Torch(computing, expression="(x.float() + torch.full([1], 1024.0)) - 1024"))
    assert result.outcome == "ok", result  # far beyond a fixed tolerance, and explained by the noisy runs
    assert 1e-5 < result.max_error < 1e-4


# Where the exporter is not the subject, tests take the old one, which needs a tenth of the time.
@pytest.mark.parametrize(
    ("expression", "reason"),
    [
        ("x + torch.rand_like(x)", "random"),
        ("x * __import__('numpy').random.rand()", "random"),
        ("x * __import__('numpy').random.default_rng().random()", "not seeded"),
        ("(x + 1e8) - 1e8", "nearly any answer"),
        ("(1 / (x * 0)).nan_to_num()", "float64"),
    ],
)
def test_what_has_no_known_answer_is_unchecked(check, expression, reason):
    result = check(Torch(computing, expression=expression), dynamo=False)
    assert result.outcome == "unavailable", result
    assert reason in result.message


def with_habits():
    """It has a weight from Python's generator, one that deepcopy refuses, and state that no copy would have."""
    import random

    import torch

    factor, calls = random.random(), []

    class Habits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.linear = torch.nn.utils.weight_norm(torch.nn.Linear(16, 2))

        def forward(self, x):
            calls.append(x)
            return {"x": self.linear(x) * factor * len(calls)}

    module = Habits()
    torch.set_default_dtype(torch.float64)
    return module


def test_every_run_gets_the_same_module_and_leaves_nothing_for_the_next(check):
    for _ in range(2):
        result = check(Torch(with_habits), dynamo=False)
        assert (result.outcome, list(result.outputs)) == ("ok", ["output_0"]), result


def lazy():
    import torch

    return torch.nn.LazyLinear(2)


def test_a_lazy_module_is_refused_with_the_cure(check):
    assert "Run it once" in check(Torch(lazy)).message


def test_an_operator_that_the_exporter_lacks_is_its_refusal(check):
    result = check(Torch(computing, expression="x.digamma()"))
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
def test_a_users_own_mistake_is_not_the_converters(check, expression, inputs, complaint):
    result = check(Torch(computing, expression=expression), inputs)
    assert result.outcome == "error"
    assert complaint in result.message


def test_options_reach_the_exporter_and_none_is_ignored(check):
    model = Torch(computing, expression="torch.layer_norm(x, [16])")
    assert check(model, opset=13, dynamo=False).outcome == "ok"
    assert check(model, opset=2, dynamo=False).outcome == "refused"
    assert "ignores the option optimize" in check(model, optimize=True, dynamo=False).message
    kept_its_own = check(model, opset=11)
    assert (kept_its_own.outcome, kept_its_own.stage) == ("refused", "convert")
    assert "opset 11, and wrote 18" in kept_its_own.message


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
        *session.check(module, inputs={"tokens": tokens, "shift": shift}, runtime=sys.argv[2]),
        *session.check(Faulty(), inputs={"x": np.ones(3, "float32")}, runtime=sys.argv[2]),
    ]
print(json.dumps([module.training, *(each.outcome for each in results)]))
torch.export.save(torch.export.export(module, (tokens,), {"shift": shift}), "training.pt2")
free = {0: torch.export.Dim("batch")}, None, None
torch.export.save(torch.export.export(module.eval(), (tokens, 3), {"shift": shift}, dynamic_shapes=free), "lookup.pt2")
"""


def test_a_callers_own_module_and_then_its_pt2_file(python, route, session, check, tmp_path):
    (tmp_path / "script.py").write_text(textwrap.dedent(SCRIPT))
    (packages,) = python.parents[1].glob(f"lib/python3.{sys.version_info.minor}/site-packages")
    done = subprocess.run([sys.executable, "script.py", packages, route], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == [True, "ok", "wrong"]

    runtime = f"{route}+onnxruntime:unoptimised"
    (result,) = session.check(tmp_path / "lookup.pt2", shapes={"tokens": (7, 5)}, runtime=runtime)
    assert (result.outcome, result.runtime) == ("ok", "torch.onnx+onnxruntime:unoptimised"), result
    assert {name: each.shape for name, each in result.outputs.items()} == {"rows": (7, 5, 4), "sums": (7, 5)}
    assert "indices below 50" in result.notes[0]
    assert "PyTorch itself cannot run" in check(tmp_path / "lookup.pt2", {"tokens": np.full((2, 5), 50)}).message
    assert "exported in training mode" in check(tmp_path / "training.pt2", {}).message


def test_repro_writes_a_script_that_exports_and_fails_in_the_users_python(session, route, tmp_path):
    test = case_test(Case("c", Torch(two_ways, exported="-x"), inputs=X))
    bundle = write_bundle(confirm(session.engine, test, Target(Runtime.parse(route)), runs=1), tmp_path, [], None)
    assert not bundle.shortfalls
    assert "The script fails on torch.onnx 2.13.0." in bundle.findings
