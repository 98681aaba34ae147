"""A make-believe Mac, set up from outside the product: stand-ins on the PATH, and a sitecustomize."""

import json
import os
import platform
import plistlib
import re
import shlex
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from opgold.devices.native.cache import cached, digest
from support.native import STANDINS, faulty_library, headers, standin_library

TEAM, UDID = "A1B2C3D4E5", "00008103-000A11112222001E"
RUNNER, MODEL_RUNNER = "opgold.team-a1b2c3d4e5.runner", "opgold.team-a1b2c3d4e5.modelrunner"
OLD_RELEASE = "1.19.2"
_TOOLS = STANDINS / "apple"
_SLICES = {
    "macos-arm64_x86_64": {"SupportedPlatform": "macos"},
    "ios-arm64_x86_64-simulator": {"SupportedPlatform": "ios", "SupportedPlatformVariant": "simulator"},
    "ios-arm64": {"SupportedPlatform": "ios"},
}


def device(udid=UDID, **changes):
    """An iPad that is ready, but whose tunnel sleeps."""
    names = {"udid": udid, "identifier": f"CORE-{udid}", "name": "Lab's {1}"}
    model = {"deviceType": "iPad", "productType": "iPad13,8", "os": "18.6", "reality": "physical"}
    state = {"pairing": "paired", "tunnel": "disconnected", "developer_mode": "enabled"}
    return {**names, **model, **state, "locked": False, "trusts": True, "mishaps": {}, **changes}


def write_xcframework(folder, library, header_folder):
    entries = []
    for name, fields in _SLICES.items():
        framework = folder / "onnxruntime.xcframework" / name / "onnxruntime.framework"
        shutil.copytree(header_folder, framework / "Headers")
        shutil.copy(library, framework / "onnxruntime")
        architectures = ["arm64", "x86_64"] if "x86_64" in name else ["arm64"]
        place = {"LibraryIdentifier": name, "LibraryPath": framework.name}
        entries.append({**place, "SupportedArchitectures": architectures, **fields})
    (folder / "onnxruntime.xcframework/Info.plist").write_bytes(plistlib.dumps({"AvailableLibraries": entries}))
    return folder / "onnxruntime.xcframework"


def xcframeworks():
    """A folder of two: the real ONNX Runtime for Linux, and the same posing as OLD_RELEASE.

    Both have faults on demand, and a Core ML provider that takes nothing.
    """
    flags = (f"-I{headers()}", "-D_GNU_SOURCE", f'-DREAL_LIBRARY="{faulty_library()}"')
    current = standin_library("apple/onnxruntime_for_ios.c", "onnxruntime", *flags)
    old = standin_library("apple/onnxruntime_for_ios.c", "onnxruntime", *flags, f'-DPOSES_AS="{OLD_RELEASE}"')

    def fill(folder):
        write_xcframework(folder / "current", current, headers())
        for header in write_xcframework(folder / "old", old, headers()).rglob("onnxruntime_c_api.h"):
            header.write_text(re.sub(r"(#define ORT_API_VERSION) \d+", r"\1 19", header.read_text()))

    return cached(f"xcframeworks {digest([current, old])}", fill)


class Mac:
    def __init__(self, folder, cache, monkeypatch):
        if sys.platform != "linux":
            pytest.skip("the stand-ins for Apple's tools run on Linux")
        self.folder = folder = folder.resolve() / "a mac"
        (folder / "coremltools/modelrunner/ModelRunner.xcworkspace").mkdir(parents=True)
        (folder / "calls.jsonl").touch()
        state = {"xcode": "26.0", "layout": 3, "team": TEAM, "profiles_end": 2999, "devices": [device()]}
        (folder / "mac.json").write_text(json.dumps({**state, "simulators": {}}))
        for tool in ("xcrun", "xcodebuild"):
            command = shlex.join([sys.executable, "-ES", str(_TOOLS / f"{tool}.py")])
            (folder / tool).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / tool).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        monkeypatch.setenv("PYTHONPATH", str(_TOOLS / "site"))
        monkeypatch.setenv("STANDIN_MAC", str(folder))
        monkeypatch.setenv("OPGOLD_CACHE", str(cache))
        monkeypatch.setenv("OPGOLD_APPLE_TEAM", TEAM)
        monkeypatch.setattr(platform, "system", lambda: "Darwin")

    def set(self, **changes):
        state = json.loads((self.folder / "mac.json").read_text())
        (self.folder / "mac.json").write_text(json.dumps(state | changes))

    def plug_in(self, **changes):
        self.set(devices=[device(**changes)])

    def calls(self, *words):
        """The tools' command lines that hold all these words."""
        lines = map(json.loads, (self.folder / "calls.jsonl").read_text().splitlines())
        return [line for line in lines if set(words) <= set(line)]

    def files_of(self, bundle):
        return self.folder / UDID / bundle / "Documents"

    def close(self):
        """End the apps that the stand-in left running."""
        for note in self.folder.glob("*/*/process"):
            with suppress(OSError):
                while Path(f"/proc/{note.read_text()}/cwd").readlink().is_relative_to(self.folder):
                    os.kill(int(note.read_text()), signal.SIGKILL)
