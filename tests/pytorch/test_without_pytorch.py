"""What needs no PyTorch: reading a .pt2 file, choosing a route, and never installing unasked."""

import json
import sys
import zipfile

import pytest

from opgold import Case, OpgoldError, Torch
from opgold.devices import cpu_torch, environments, uv_client
from opgold.formats.model_file import open_model
from opgold.sources.tests import case_test
from opgold.suite.target import Runtime
from support.pytorch import computing
from support.runs import run_pytest

ROUTES = ["torch.onnx", "coremltools.torch", "litert-torch", "tico", "executorch"]


def test_the_suites_skip_and_say_what_to_do(tmp_path):
    done = run_pytest("suites/pytorch", "--update-golden", env={"OPGOLD_CACHE": tmp_path})
    assert {record["verdict"] for record in done.records} == {"skipped"}
    assert all("runs only with --runtime" in record["message"] for record in done.records)
    assert not list(tmp_path.glob("environments/*"))


@pytest.mark.parametrize(
    ("asked", "route"),
    [
        ("onnxruntime", "torch.onnx"),
        ("onnxruntime==1.22.1", "torch.onnx+onnxruntime==1.22.1"),
        ("onnxruntime@mine", "torch.onnx@mine+onnxruntime@mine"),
        ("torch.onnx+litert", "torch.onnx+litert"),
        ("coreml:emulated", "coremltools.torch"),
        ("coreml", "coremltools.torch+coreml"),
        ("litert", "litert-torch"),
        ("onert", "tico"),
        ("luci", "tico+luci"),
        ("executorch:portable", "executorch:portable"),
    ],
)
def test_a_runtime_gets_its_makers_converter_before_it(asked, route):
    test = case_test(Case("case", Torch(computing, expression="x")))
    assert [str(each) for each in test.runtimes([Runtime.parse(asked)])] == [route]


def zipped(path, name, content):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr(name, content)


@pytest.mark.parametrize(
    ("write", "complaint"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(b"PK\x03\x04 cut short"), "truncated, damaged"),
        (lambda path: path.write_text("<!DOCTYPE html>"), "HTML"),
        (lambda path: zipped(path, "m/data.pkl", b"weights"), "holds no exported program"),
        (lambda path: zipped(path, "m/models/model.json", json.dumps({"graph_module": {}})), "damaged"),
    ],
)
def test_a_file_that_is_no_exported_program_is_refused_on_the_host(tmp_path, write, complaint):
    write(path := tmp_path / "m.pt2")
    with pytest.raises(OpgoldError, match=complaint):
        open_model(path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has CUDA builds")
@pytest.mark.parametrize("name", [*ROUTES, "torch.onnx==2.9.1", "torch.onnx:onnxscript", "executorch==1.0.0"])
def test_every_route_asks_for_the_cpu_build(name):
    (torch,) = (each for each in environments.release_for(Runtime.parse(name)).requirements if "torch==" in each[:7])
    assert torch.endswith("+cpu")


def write_wheel(folder, name, version, needs=""):
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n{needs}")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has CUDA builds")
def test_a_converter_that_brings_pytorch_unasked_gets_no_cuda_build(tmp_path, monkeypatch):
    write_wheel(tmp_path, "mine", "1.0", "Requires-Dist: torch\n")
    for name in ("numpy", "onnx", "onnxruntime", "torch"):
        write_wheel(tmp_path, name, "2.13.0")
    asked, run_uv = [], uv_client.run_uv
    monkeypatch.setattr(uv_client, "run_uv", lambda *given, **more: run_uv("--offline", "--no-cache", *given, **more))
    monkeypatch.setattr(environments, "install", lambda options, requirements: asked.extend(requirements))
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    monkeypatch.setenv("OPGOLD_CACHE", str(tmp_path))
    release = environments.release_for(Runtime.parse("function:mine==1.0"))
    with pytest.raises(OpgoldError, match="unusable"), environments.using(release, print):
        pass
    assert "torch==2.13.0+cpu" in asked


@pytest.mark.parametrize(("offered", "asks_pytorch"), [("2.13.0+cpu", False), ("2.13.0", True)])
def test_pytorchs_index_is_for_when_the_users_has_only_the_cuda_build(tmp_path, monkeypatch, offered, asks_pytorch):
    write_wheel(tmp_path, "torch", offered)
    run_uv, elsewhere = uv_client.run_uv, []

    def kept_here(*arguments):
        return elsewhere.append(arguments) if "--torch-backend" in arguments else run_uv(*arguments)

    monkeypatch.setattr(uv_client, "run_uv", kept_here)
    monkeypatch.setenv("UV_FIND_LINKS", str(tmp_path))
    options = ["--no-index", "--no-cache", "--python", sys.executable, "--target", str(tmp_path / "site")]
    cpu_torch.install(options, ["torch==2.13.0+cpu"])
    assert bool(elsewhere) == asks_pytorch
    assert bool(list(tmp_path.glob("site/torch-*"))) != asks_pytorch
