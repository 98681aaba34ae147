"""Environments, made by the real uv from a package index that each test builds for itself."""

import os
import socket
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from packaging.version import Version

from opgold import Onnx
from opgold.devices import environments, installed, releases
from opgold.devices.environments import NoSuchRelease, Release
from opgold.devices.uv_client import other_pythons, run_uv
from opgold.errors import BadInput
from opgold.suite.target import Runtime
from opgold.triage.sweep import choose_releases
from support.runs import run_opgold

RUNTIME = Runtime.parse("onnxsim")


def add_wheel(index, name, version, tag="py3-none-any", code=None):
    code = code or f"VERSION = {version!r}"
    folder = index / name
    folder.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(folder / f"{name}-{version}-{tag}.whl", "w") as wheel:
        info = f"{name}-{version}.dist-info"
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: {tag}\n")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,,{len(code)}\n{info}/METADATA,,\n{info}/RECORD,,\n")
    (folder / "index.html").write_text(
        "".join(f'<a href="{each.name}">{each.name}</a>' for each in folder.glob("*.whl"))
    )


@pytest.fixture
def index(tmp_path, monkeypatch):
    """An index that only pip's configuration names."""
    folder = tmp_path / "index"
    for version in ("5.0.0", "5.1.0", "5.1.1", "5.3.0", "6.0.0rc1"):
        add_wheel(folder, "onnxsim", version)
    add_wheel(folder, "onnxsim", "5.2.0", tag="py3-none-win32")
    add_wheel(folder, "numpy", "2.0.0")
    for name in [name for name in os.environ if name.startswith(("PIP_", "UV_"))]:
        monkeypatch.delenv(name)
    monkeypatch.chdir(tmp_path)
    variables = {"PIP_CONFIG_FILE": os.devnull, "PIP_INDEX_URL": folder.as_uri(), "XDG_CONFIG_HOME": tmp_path}
    variables |= {"OPGOLD_CACHE": tmp_path / "my cache", "UV_CACHE_DIR": tmp_path / "uv"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return folder


def release(version):
    return Release(RUNTIME.spec, Version(version), ())


def installed_version(version, notes=None):
    with environments.using(release(version), (notes if notes is not None else []).append) as python:
        return subprocess.check_output(
            [python, "-I", "-c", "import onnxsim; print(onnxsim.VERSION)"], text=True
        ).strip()


def test_runs_at_once_share_one_install_which_then_works_offline(index, monkeypatch):
    notes = []
    with ThreadPoolExecutor(3) as pool:
        assert set(pool.map(lambda _: installed_version("5.1.0", notes), range(3))) == {"5.1.0"}
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        monkeypatch.setenv("UV_HTTP_RETRIES", "0")
        assert installed_version("5.1", notes) == "5.1.0"
        assert notes == ["Installing onnxsim 5.1.0"]
        assert choose_releases(RUNTIME, "5..", notes.append) == [Version("5.1.0")]
        assert "only releases already here" in notes[-1]
        with pytest.raises(NoSuchRelease, match="could not be downloaded"):
            installed_version("5.3.0")


def test_an_install_cut_short_is_made_again(index):
    installed_version("5.0.0")
    folder = release("5.0.0").folder
    for leftover in [folder / "opgold-environment.json", *folder.glob("lib/*/site-packages/onnxsim.py")]:
        leftover.unlink()
    assert "incomplete" in run_opgold("envs").output
    assert installed_version("5.0.0") == "5.0.0"


STEERING = """
override-dependencies = ["onnxsim==5.3.0", "numpy==1.0.0"]
constraint-dependencies = ["onnxsim>5.1"]
exclude-newer = "2001-01-01T00:00:00Z"
resolution = "lowest"
pip = {no-deps = true, target = "elsewhere"}
index = [{url = "../index", default = true}]
"""


@pytest.mark.parametrize(("file", "header"), [("pyproject.toml", "[tool.uv]"), ("uv.toml", "")])
def test_a_project_gives_its_index_and_nothing_else(index, tmp_path, monkeypatch, file, header):
    add_wheel(index, "numpy", "1.0.0")
    (inside := tmp_path / "project/inside").mkdir(parents=True)
    (inside.parent / file).write_text(header + STEERING)
    (inside / "pins.txt").write_text("onnxsim==5.3.0")
    monkeypatch.chdir(inside)
    variables = {"UV_OVERRIDE": "pins.txt", "UV_EXCLUDE": "pins.txt", "UV_RESOLUTION": "lowest"}
    for name, value in {**variables, "PIP_INDEX_URL": (tmp_path / "nowhere").as_uri()}.items():
        monkeypatch.setenv(name, value)
    assert installed_version("5.1.0") == "5.1.0"
    assert list(installed.packages(release("5.1.0").folder)) == ["numpy-2.0.0", "onnxsim-5.1.0"]
    assert " ".join(map(str, releases.installable(RUNTIME.spec))) == "5.0.0 5.1.0 5.1.1 5.3.0"


def put_into(folder, requirement):
    run_uv("pip", "install", "--python", str(folder / "bin/python"), requirement)


def poison_as_an_older_opgold_could(folder):
    put_into(folder, "onnxsim==5.3.0")
    (folder / "opgold-environment.json").write_text('{"version": "5.1.0", "python": "3.11"}')


@pytest.mark.parametrize(
    ("alter", "words"),
    [
        (poison_as_an_older_opgold_could, "it holds onnxsim 5.3.0, not onnxsim==5.1.0"),
        (lambda folder: put_into(folder, "numpy==1.0.0"), "its packages have changed (numpy-1.0.0, numpy-2.0.0)"),
        (lambda folder: next(folder.glob("lib/*/*/onnxsim.py")).unlink(), "onnxsim.py is missing or altered"),
        (lambda folder: (folder / "bin/python").unlink(), "its Python is gone"),
    ],
)
def test_an_altered_environment_is_made_again(index, alter, words):
    add_wheel(index, "numpy", "1.0.0")
    installed_version("5.1.0")
    with environments.using(release("5.1.0"), print):
        alter(release("5.1.0").folder)
        with pytest.raises(NoSuchRelease, match="another run is using it"):
            installed_version("5.1.0")
    notes = []
    assert [installed_version("5.1.0", notes) for _ in range(2)] == ["5.1.0"] * 2
    assert notes == [f"Installing onnxsim 5.1.0 again, since {words}"]


def test_damage_that_reached_uvs_cache_gets_a_cure_that_works(index, tmp_path):
    installed_version("5.1.0")
    for copy in tmp_path.rglob("onnxsim.py"):
        copy.write_text("")
    with pytest.raises(NoSuchRelease, match="uv cache clean onnxsim"):
        installed_version("5.1.0")
    run_uv("cache", "clean", "onnxsim")
    assert installed_version("5.1.0") == "5.1.0"


@pytest.mark.parametrize(
    ("code", "words"),
    [
        ("__version__ = '1.22.1'", "onnxruntime==1.21.1 was asked for, but release 1.22.1 started"),
        ("import a_lost_dependency", "a_lost_dependency"),
    ],
)
def test_a_release_that_did_not_run_is_never_reported(index, tmp_path, code, words):
    """The wheel's metadata is in order, so only the worker can tell."""
    site = str(Path(np.__file__).parents[1])
    borrow = f"import sys; sys.path.insert(0, {site!r}); del sys.modules['numpy']; import numpy; del sys.path[0]"
    add_wheel(index, "numpy", "2.1.0", code=borrow)
    add_wheel(index, "onnxruntime", "1.21.1", code=f"{code}\nInferenceSession = object\nget_available_providers = list")
    (tmp_path / "m.onnx").write_bytes(Onnx("y = Relu(x)").build({"x": np.float32([1])}).data)
    run = run_opgold("sweep", "m.onnx", "--runtime", "onnxruntime", "--releases", "1.21.1", cwd=tmp_path)
    said = " ".join(run.output.split())
    assert run.status != 0
    assert run.record["outcome"] in ("unavailable", "error")
    assert words in said
    assert "opgold envs --clean onnxruntime==1.21.1" in said


def test_cleaning_spares_what_is_in_use_or_not_named(index):
    for version in ("5.0.0", "5.1.0", "5.3.0"):
        installed_version(version)
    with environments.using(release("5.0.0"), print):
        assert "in use" in run_opgold("envs", "--clean", "onnxsim==5.0.0", "onnxsim==5.1").output
    assert [each.version for each in environments.made()] == ["5.0.0", "5.3.0"]


@pytest.mark.parametrize(
    ("version", "words"),
    [
        ("5.1.7", "onnxsim 5.1.7 does not exist on the package index. Nearest releases: 5.1.0, 5.1.1, 5.3.0."),
        ("5.2.0", r"onnxsim 5.2.0 has no wheel for .* Nearest releases: 5.1.0, 5.1.1, 5.3.0."),
    ],
)
def test_a_release_that_cannot_be_had_gets_one_line(index, version, words):
    with pytest.raises(NoSuchRelease, match=f"^{words}$"):
        installed_version(version)
    assert environments.made() == []


def test_a_download_that_fails_is_told_apart(index):
    installed_version("5.1.0")
    next(index.glob("onnxsim/*5.1.1*.whl")).write_bytes(b"cut short")
    with pytest.raises(NoSuchRelease, match=r"^onnxsim 5.1.1 could not be downloaded: .* already here: 5.1.0.$"):
        installed_version("5.1.1")


def test_a_tool_that_needs_an_absent_python_says_so(index):
    with pytest.raises(NoSuchRelease, match=r"needs Python >=3\.99, and none is installed"):
        environments.using(Release(replace(RUNTIME.spec, python=">=3.99"), Version("5.0.0"), ()), print).__enter__()


def test_a_release_with_no_wheel_for_this_python_uses_another(index):
    others = other_pythons()
    if not others:
        pytest.skip("Only one Python is installed")
    minor = others[0].version.minor
    add_wheel(index, "onnxsim", "4.0.0", tag=f"cp3{minor}-none-any")
    assert installed_version("4.0.0") == "4.0.0"
    assert environments.made()[0].python == f"3.{minor}"
    assert releases.installable(RUNTIME.spec, down_to=Version("4"))[0] == Version("4.0.0")


def test_a_range_has_no_gap_where_only_another_python_has_a_wheel(index):
    others = other_pythons()
    if not others:
        pytest.skip("Only one Python is installed")
    for version in ("4.0.0", "5.1.2", "5.4.0"):
        add_wheel(index, "onnxsim", version, tag=f"cp3{others[0].version.minor}-none-any")
    assert " ".join(map(str, choose_releases(RUNTIME, None, print))) == "5.0.0 5.1.0 5.1.1 5.1.2 5.3.0 5.4.0"


@pytest.mark.parametrize(
    ("wanted", "chosen"),
    [
        (None, "5.0.0 5.1.0 5.1.1 5.3.0"),
        ("5.1.0..5.3.0", "5.1.0 5.1.1 5.3.0"),
        ("..5.1", "5.0.0 5.1.0 5.1.1"),
        ("5.1.1.., 5.0.0", "5.0.0 5.1.1 5.3.0"),
        ("5.3.0..5.9.0", "5.3.0 5.9.0"),
    ],
)
def test_ranges_of_releases(index, wanted, chosen):
    assert " ".join(map(str, choose_releases(RUNTIME, wanted, print))) == chosen


@pytest.mark.parametrize("wanted", ["5.3..5.1", "1..2..3", "new", "5.0.0,"])
def test_a_range_that_makes_no_sense_is_refused(index, wanted):
    with pytest.raises(BadInput, match="--releases"):
        choose_releases(RUNTIME, wanted, print)
