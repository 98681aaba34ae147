"""Builds the runner with CMake, against headers that come from the user's package or from conda-forge."""

import os
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path

from opgold import config
from opgold.devices.base import Notify
from opgold.devices.native.cache import cached, digest
from opgold.devices.native.programs import absent_programs, run_tool
from opgold.errors import BadInput, Unavailable
from opgold.files import cache_folder

SOURCES = Path(__file__).parents[2] / "runner"
PROGRAM = "opgold-runner"
HEADER = "onnxruntime_c_api.h"
_HEADERS_RELEASE = "1.24.2"  # the first series with the assignment API; it drives older and newer libraries alike
_HEADERS_FOLDER = f"headers-{_HEADERS_RELEASE}"


def absent_build_tools() -> list[str]:
    absent = absent_programs({"cmake": "apt-get install cmake, or brew install cmake"})
    return absent if shutil.which("ninja") else absent + absent_programs({"make": "apt-get install make"})


def build_runner(headers: Path, options: Mapping[str, str], notify: Notify, *, toolchain: str = "") -> Path:
    """The runner built with these CMake options. `toolchain` is any text that changes when the compiler does."""
    arguments = [f"-D{key}={value}" for key, value in {"CMAKE_BUILD_TYPE": "Release", **options}.items()]
    inputs = [*sorted(path for path in SOURCES.iterdir() if path.is_file()), headers / HEADER]

    def compile_into(folder: Path) -> None:
        if absent := absent_build_tools():
            raise Unavailable(" ".join(absent))
        notify("Building the C runner.")
        with tempfile.TemporaryDirectory() as scratch:
            generator = "Ninja" if shutil.which("ninja") else "Unix Makefiles"
            places = ["-S", str(SOURCES), "-B", scratch, "-G", generator, f"-DONNXRUNTIME_HEADERS={headers}"]
            run_tool("configure the C runner", ["cmake", *places, *arguments])
            run_tool("build the C runner", ["cmake", "--build", scratch, "--parallel", str(os.cpu_count() or 1)])
            shutil.copy(Path(scratch, PROGRAM), folder)

    return cached(f"runner-{digest(inputs, toolchain, *arguments)}", compile_into) / PROGRAM


def absent_headers() -> list[str]:
    if _own_headers() or (cache_folder("native") / _HEADERS_FOLDER).is_dir() or shutil.which("micromamba"):
        return []
    return [
        "ONNX Runtime's C headers are missing. Install micromamba, which fetches them from conda-forge, or set "
        f"OPGOLD_RUNNER_HEADERS to a folder that holds {HEADER}."
    ]


def find_headers(notify: Notify) -> Path:
    """Headers for a library that comes without any, as the Python package's does."""

    def fetch(folder: Path) -> None:
        notify("Fetching ONNX Runtime's C headers from conda-forge.")
        with tempfile.TemporaryDirectory() as scratch:
            prefix = Path(scratch, "prefix")
            # The headers are the same for every platform, and this one's package is the most widely mirrored.
            source = ["--override-channels", "--channel", "conda-forge", "--platform", "linux-64", "--no-deps"]
            package = f"onnxruntime-cpp={_HEADERS_RELEASE}=*cpu"
            command = ["micromamba", "create", "--yes", "--quiet", "--prefix", str(prefix), *source, package]
            run_tool("fetch ONNX Runtime's C headers (OPGOLD_RUNNER_HEADERS names your own)", command)
            shutil.copytree(headers_under(prefix), folder, dirs_exist_ok=True)

    if absent := absent_headers():
        raise Unavailable(" ".join(absent))
    return _own_headers() or cached(_HEADERS_FOLDER, fetch)


def headers_under(folder: Path) -> Path:
    found = min(folder.rglob(HEADER), default=None)
    if found is None:
        raise BadInput(f"There is no {HEADER} under {folder}. Name a folder that holds ONNX Runtime's C headers.")
    return found.parent


def configured_path(section: Mapping[str, object], key: str) -> Path | None:
    """A path from a `config.section`, which starts from the project's folder if it is relative."""
    value = section.get(key)
    if value is not None and not isinstance(value, str):
        raise BadInput(f"The setting {key} takes a path in quotes, not {value!r}.")
    return Path(str(section["root"]), Path(value).expanduser()) if value else None


def _own_headers() -> Path | None:
    folder = configured_path(config.section("runner"), "headers")
    return folder and headers_under(folder)
