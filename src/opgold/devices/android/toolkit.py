"""The user's NDK and ONNX Runtime AAR, from which the runner for a device is built."""

import os
import re
import zipfile
import zlib
from collections.abc import Callable, Mapping
from pathlib import Path, PurePosixPath

from opgold import config
from opgold.devices.android.adb import sdk_folders
from opgold.devices.base import Notify
from opgold.devices.native.build import HEADER, absent_build_tools, build_runner, configured_path
from opgold.devices.native.cache import cached, digest
from opgold.errors import BadInput, Unavailable
from opgold.suite.target import parse_version

OLDEST_API_LEVEL = 24  # ONNX Runtime's own minimum
LIBRARY = "libonnxruntime.so"
_TOOLCHAIN = "build/cmake/android.toolchain.cmake"
# The full package, from Maven or from source. Those for mobile, training, QNN and extensions may lie beside it.
_AAR = re.compile(r"onnxruntime(-android)?(-\d.*|-release|-debug)?\.aar")
_GET_AAR = (
    "Download com.microsoft.onnxruntime:onnxruntime-android from Maven Central, and name it in OPGOLD_ANDROID_AAR "
    "or as `aar` in [tool.opgold.android]."
)


def settings() -> Mapping[str, object]:
    return config.section("android")


def parent_folder() -> str:
    """Where on the device opgold makes its own folder."""
    folder = settings().get("folder", "/data/local/tmp")
    if not isinstance(folder, str) or not folder.startswith("/"):
        raise BadInput(f"The Android setting `folder` takes an absolute path on the device, not {folder!r}.")
    return folder.rstrip("/")


def absent(*more: Callable[[], object]) -> list[str]:
    """A sentence for each tool that is missing. `more` are further finders to try."""
    sentences = []
    for find in (*more, find_ndk, find_aar):
        try:
            find()
        except Unavailable as missing:
            sentences.append(str(missing))
    return [*sentences, *absent_build_tools()]


def find_ndk() -> Path:
    variables = [os.environ.get(name) for name in ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK")]
    named = configured_path(settings(), "ndk") or next((Path(folder) for folder in variables if folder), None)
    in_sdk = [ndk for sdk in sdk_folders() for ndk in sdk.glob("ndk/*") if (ndk / _TOOLCHAIN).is_file()]
    ndk = named or max(in_sdk, key=_numbers_in_name, default=None)
    if ndk is None:
        raise Unavailable("The Android NDK is missing. Install it, and set ANDROID_NDK_HOME to its folder.")
    if not (ndk / _TOOLCHAIN).is_file():
        raise Unavailable(f"{ndk} is not an Android NDK: it has no {_TOOLCHAIN}. Name the NDK's top folder.")
    return ndk.absolute()


def find_aar(version: str | None = None) -> Path:
    """The file that the user named or, in a folder such as Gradle's cache, the release asked for or the newest."""
    named = configured_path(settings(), "aar")
    if named is None:
        raise Unavailable(f"ONNX Runtime's AAR is missing. {_GET_AAR}")
    if named.is_file():
        return named
    found = sorted((aar for aar in named.rglob("*.aar") if _AAR.fullmatch(aar.name)), key=_numbers_in_name)
    if version:
        found = [aar for aar in found if parse_version(aar.stem.rpartition("-")[2]) == parse_version(version)]
    if not found:
        raise Unavailable(f"There is no onnxruntime-android-{version or '*'}.aar at {named}. {_GET_AAR}")
    return found[-1]


def unpack(aar: Path, abi: str) -> Path:
    """A folder with the AAR's headers, and its library for this ABI."""

    def extract(folder: Path) -> None:
        try:
            with zipfile.ZipFile(aar) as archive:
                names, library = archive.namelist(), f"jni/{abi}/{LIBRARY}"
                if library not in names or f"headers/{HEADER}" not in names:
                    lacking = f"headers/{HEADER}" if library in names else library
                    raise Unavailable(f"{aar} has no {lacking}, which this device needs. {_GET_AAR}")
                for name in (library, *(name for name in names if re.fullmatch(r"headers/[\w.-]+\.(h|inc)", name))):
                    (folder / PurePosixPath(name).name).write_bytes(archive.read(name))
        except (zipfile.BadZipFile, zlib.error, EOFError) as error:
            raise Unavailable(f"{aar} is not a whole AAR: {error}. {_GET_AAR}") from error

    return cached(f"aar-{digest([aar], abi)}", extract)


def build_for(abi: str, headers: Path, notify: Notify) -> Path:
    ndk = find_ndk()
    options = {
        "CMAKE_TOOLCHAIN_FILE": str(ndk / _TOOLCHAIN),
        "ANDROID_ABI": abi,
        "ANDROID_PLATFORM": f"android-{OLDEST_API_LEVEL}",
        "ANDROID_STL": "none",
    }
    return build_runner(headers, options, notify, toolchain=digest(ndk.glob("source.properties")))


def _numbers_in_name(path: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", path.name)]
