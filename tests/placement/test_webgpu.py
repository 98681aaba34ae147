"""Placement from a provider that really partitions."""

import sys

import numpy as np
import pytest

from opgold import Onnx, uniform
from opgold.devices.base import Slot
from opgold.extend import Unavailable
from opgold.formats.onnx.graphs import read_onnx
from support.ort_workers import ort_worker, worker_fixture

GPU, CPU = "WebGpuExecutionProvider", "CPUExecutionProvider"
X = {"x": uniform(shape=(2, 4)).draw("x")}
SPLIT = "a = Tanh(x) b = Hardmax(a) y = Add(a, b)"

webgpu = worker_fixture("onnxruntime:webgpu")


@pytest.mark.parametrize("without", [(), ["assignment"]], ids=["assignment-api", "log-alone"])
def test_a_split_model(webgpu, without):
    report = webgpu.run(SPLIT, X, without=without)
    assert report.placement == {
        "accelerator": GPU,
        "providers": {
            GPU: {"nodes": 2, "partitions": 2, "operators": {"Tanh": 1, "Add": 1}},
            CPU: {"nodes": 1, "partitions": 1, "operators": {"Hardmax": 1}},
        },
        "reasons": ["webgpu kernel not found in registries for Op type: Hardmax"],
    }
    largest = X["x"] == X["x"].max(axis=1, keepdims=True)
    np.testing.assert_allclose(report.outputs["y"], np.tanh(X["x"]) + largest, atol=1e-5)
    assert report.details == {}
    assert "[V:" not in report.log


@pytest.mark.parametrize("without", [(), ["assignment"]], ids=["assignment-api", "log-alone"])
@pytest.mark.parametrize(
    ("model", "counts"),
    [
        ("a = Tanh(x) y = Add(a, x)", {GPU: (2, 1)}),
        ("y = Hardmax(x)", {GPU: (0, 0), CPU: (1, 1)}),
        ("a = Tanh(x) b = Neg(a) c = Sin(b) y = Hardmax(c)", {GPU: (3, 1), CPU: (1, 1)}),
        ("a = Hardmax(x) b = Neg(a) c = Hardmax(b) d = Neg(c) y = Hardmax(d)", {GPU: (2, 2), CPU: (3, 3)}),
    ],
)
def test_partitions_are_stretches_of_nodes_and_not_the_nodes(webgpu, model, counts, without):
    providers = webgpu.run(model, X, without=without).placement["providers"]
    assert {name: (share["nodes"], share["partitions"]) for name, share in providers.items()} == counts


def test_a_fallback_in_a_branch_that_did_not_run_still_counts(webgpu):
    branches = """y = If(c) <then_branch = t () => (float[2,4] a) { a = Tanh(x) },
                             else_branch = e () => (float[2,4] b) { b = Hardmax(x) }>"""
    placed = webgpu.run(branches, {**X, "c": np.array(True)}).placement
    assert placed["providers"][CPU]["operators"] == {"Hardmax": 1}


@pytest.mark.parametrize("name", ['say "hi" \\', "a) b (c", "naïve\tnode"])
def test_any_name_for_a_node(webgpu, name):
    def model():
        made = read_onnx(Onnx(SPLIT).build(X))
        for index, node in enumerate(made.graph.node):
            node.name = f"{name}{index}"
        return made

    report = webgpu.run(Onnx.made_by(model), X, without=["assignment"])
    assert report.placement["providers"][GPU] == {"nodes": 2, "partitions": 2, "operators": {"Tanh": 1, "Add": 1}}


def test_the_provider_gets_its_options(webgpu):
    options = {"forceCpuNodeNames": "first"}
    report = webgpu.run("[first] a = Tanh(x) y = Add(a, x)", X, provider_options=options)
    assert report.placement["providers"][CPU]["operators"] == {"Tanh": 1}


def test_a_provider_that_fails_to_start_is_not_replaced_by_the_cpu(webgpu):
    report = webgpu.run(SPLIT, X, provider_options={"preferredLayout": "sideways"})
    assert (report.status, report.stage) == ("refused", "load")


def test_a_ban_on_fallback_refuses_only_the_split_model(webgpu):
    ban = {"session.disable_cpu_ep_fallback": True}
    assert "fallback to CPU EP has been explicitly disabled" in webgpu.run(SPLIT, X, session_config=ban).message
    assert webgpu.run("y = Tanh(x)", X, session_config=ban).status == "ok"


def test_it_can_be_timed(webgpu):
    (seconds,) = webgpu.executor.time([Slot(webgpu.job(SPLIT, X), 2)])
    webgpu.executor.unload()
    assert seconds > 0


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reaches WebGPU through Vulkan")
def test_without_a_driver_it_is_unavailable_and_says_what_to_install(webgpu, monkeypatch, tmp_path):
    for variable in ("VK_ICD_FILENAMES", "VK_DRIVER_FILES"):
        monkeypatch.setenv(variable, str(tmp_path / "absent.json"))
    with pytest.raises(Unavailable, match="mesa-vulkan-drivers 25"), ort_worker("onnxruntime:webgpu"):
        pass


@pytest.mark.parametrize(("variant", "cure"), [("nnapi", "--device android"), ("xnnpack", "--use_xnnpack")])
def test_an_absent_provider_is_unavailable_and_never_the_cpu(variant, cure):
    with pytest.raises(Unavailable, match=cure), ort_worker(f"onnxruntime:{variant}"):
        pass
