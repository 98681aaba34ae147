"""`--option` reaches the runtime, or is refused by name."""

import shlex

import pytest

from opgold import Onnx, uniform
from opgold.extend import BadInput
from support.models import write_folder
from support.runs import run_opgold
from support.wheels import need_wheel

FUSED = """
    padded = Pad(x, pads)
    y = MaxPool<kernel_shape=[2, 2], pads=[0, 0, 0, 0]>(padded)
"""


@pytest.fixture
def folder(tmp_path):
    model = Onnx(FUSED, constants={"pads": [0, 0, 1, 1, 0, 0, 1, 1]})
    return write_folder(tmp_path / "pool", model, {"x": uniform(-1, 0, shape=(1, 1, 3, 3))})


def test_an_option_changes_what_the_runtime_does_and_the_rerun_command_keeps_it(folder):
    old = ["check", folder, "--runtime", "onnxruntime==1.22.1"]
    assert run_opgold(*old, "--option", "disabled_optimizers=Pad_Fusion").record["outcome"] == "ok"
    harmless = [
        "--option",
        'disabled_optimizers=["GeluFusion"]',
        "--option",
        "session_config.session.use_env_allocators=0",
    ]
    first = run_opgold(*old, *harmless).record
    again = run_opgold(*shlex.split(first["rerun"])[1:]).record
    assert first["outcome"] == "wrong"
    assert "GeluFusion" in first["rerun"]
    assert again["rerun"] == first["rerun"]


def test_an_option_reaches_a_converter(session, folder):
    def converted(**options):
        (result,) = session.check(folder, runtime="onnxconverter-common", options=options)
        assert result.outcome == "ok"
        return result.outputs["y"].dtype

    assert (converted(), converted(keep_io_types=False)) == ("float32", "float16")


@pytest.mark.parametrize(
    ("command", "option", "said"),
    [
        ("check", "disabled_optimisers=A", "Did you mean 'disabled_optimizers'?"),
        ("check", "compute_precision=float16", "Unknown option of onnxruntime 'compute_precision'"),
        ("sweep", "compute_precision=float16", "Unknown option of onnxruntime"),
        ("compare", "compute_precision=float16", "Unknown option of onnxruntime"),
        ("blame", "compute_precision=float16", "Unknown option of onnxruntime"),
        ("check", "colour=red", "Unknown option of onnxruntime 'colour'. Choices: disabled_optimizers, io_binding,"),
        ("check", "verbose", "Write KEY=VALUE"),
        ("check", "disabled_optimizers=[A, B]", "as JSON"),
        ("check", "session_config=1", "session_config takes a dict"),
    ],
)
def test_an_option_that_cannot_be_used_is_bad_usage(folder, command, option, said):
    finished = run_opgold(command, folder, "--runtime", "onnxruntime", "--option", option)
    assert (finished.status, said in finished.output) == (2, True), finished.output


def test_python_callers_get_the_same_refusal(session, folder):
    with pytest.raises(BadInput, match="Unknown option of litert"):
        session.check(folder, runtime="litert", options={"verbose": True})


def test_core_mls_precision_can_be_given_on_the_command_line(folder):
    need_wheel("coremltools")
    check = ["check", folder, "--runtime", "coreml:emulated"]
    single, half = (run_opgold(*check, *more).record for more in ([], ["--option", "compute_precision=float16"]))
    assert (single["outcome"], single["max_error"], half["outcome"]) == ("ok", 0, "ok")
    assert half["max_error"] > 1e-5
