"""A stand-in for xcodebuild. It compiles the C that a project lists, with the project's settings, for Linux."""

import os
import sys

from common import leave, note_call, parse, state

NO_XCODE = (
    "xcode-select: error: tool 'xcodebuild' requires Xcode, but active developer directory "
    "'/Library/Developer/CommandLineTools' is a command line tools instance"
)
_VALUED = ("-project", "-workspace", "-scheme", "-configuration", "-sdk", "-destination", "-derivedDataPath")
_FLAGS = ("-allowProvisioningUpdates", "-allowProvisioningDeviceRegistration")
_SETTINGS = {"SYMROOT", "CODE_SIGN_STYLE", "DEVELOPMENT_TEAM", "PRODUCT_BUNDLE_IDENTIFIER"}
_FRAMEWORKS = {"CoreML", "Foundation", "Network", "UIKit"}
# In place of main.m, which needs UIKit.
_MAIN = """#include <stdlib.h>
#include <unistd.h>
#include "launch.h"
int main(int count, char **words) {
  if (getenv("STANDIN_NEVER_ACTIVE")) _exit(sleep(120));
  _exit(opgold_launch(count, words));
}
"""
# What the system supplies, and a symbol that a library may want of it.
_LIBRARIES = {"-lc++": "__cxa_throw", "-lsqlite3": "sqlite3_open_v2", "-lz": "deflateInit2_"}


def compile_for_linux(words, slice_name, folder=None):
    import subprocess

    kept, frameworks, words = [], set(), list(words)
    unlinked = [symbol for flag, symbol in _LIBRARIES.items() if flag not in words]
    while words:
        word = words.pop(0)
        if word == "-framework":
            frameworks.add(words.pop(0))
        elif os.path.basename(word) in ("onnxruntime", "libonnxruntime.a"):
            kept.append(os.path.realpath(os.path.join(folder or "", word)))
            if f"/{slice_name}/" not in kept[-1]:
                leave(1, f"ld: error: linking in {word}, which was built for another platform")
            with open(kept[-1], "rb") as library:
                content = library.read()
            if undefined := [symbol for symbol in unlinked if symbol.encode() in content]:
                leave(1, f"ld: error: Undefined symbols for architecture arm64: {undefined}")
        elif word not in _LIBRARIES:
            kept.append(word)
    if not {"CoreML", "Foundation"} <= frameworks <= _FRAMEWORKS:
        leave(1, f"ld: error: cannot link ONNX Runtime with the frameworks {sorted(frameworks)}")
    strict = ["-O0", "-Wall", "-Wextra", "-Werror", "-D_GNU_SOURCE", "-pthread", "-ldl"]
    if subprocess.run(["cc", *kept, *strict], cwd=folder).returncode:
        sys.exit(65)


def build_project(project, options, products):
    import plistlib
    from xml.etree import ElementTree

    document = plistlib.loads((project / "project.pbxproj").read_bytes())
    objects, folder = document["objects"], project.parent
    scheme = project / f"xcshareddata/xcschemes/{options['-scheme']}.xcscheme"
    if not scheme.is_file():
        leave(65, f'xcodebuild: error: The project does not contain a scheme named "{options["-scheme"]}".')
    buildable = ElementTree.parse(scheme).find(".//BuildableReference").get("BlueprintIdentifier")
    (target,) = [objects[key] for key in objects[document["rootObject"]]["targets"] if key == buildable]
    configurations = [objects[key] for key in objects[target["buildConfigurationList"]]["buildConfigurations"]]
    settings = {each["name"]: each["buildSettings"] for each in configurations}[options["-configuration"]]
    listed = [key for phase in target["buildPhases"] for key in objects[phase]["files"]]
    sources = [objects[objects[key]["fileRef"]]["path"] for key in listed]
    info = plistlib.loads((folder / settings["INFOPLIST_FILE"]).read_bytes())
    ((scene,),) = info["UIApplicationSceneManifest"]["UISceneConfigurations"].values()
    if f"@implementation {scene['UISceneDelegateClassName']}" not in (folder / "main.m").read_text():
        leave(65, "error: the scene delegate that Info.plist names does not exist")
    sources[sources.index("main.m")] = "linux_main.c"
    (folder / "linux_main.c").write_text(_MAIN)
    app = products / f"{settings['PRODUCT_NAME']}.app"
    app.mkdir(parents=True)
    words = [f"-std={settings['GCC_C_LANGUAGE_STANDARD']}", *sources, *settings["OTHER_LDFLAGS"]]
    words += [f"-D{name}" for name in settings["GCC_PREPROCESSOR_DEFINITIONS"]]
    words += [f"-I{path}" for path in settings["HEADER_SEARCH_PATHS"]]
    compile_for_linux([*words, "-o", str(app / "program")], "ios-arm64", folder)
    return app


def build_model_runner(workspace, options, products):
    import shlex

    if (workspace.name, options["-scheme"]) != ("ModelRunner.xcworkspace", "modelrunner") or not workspace.is_dir():
        leave(66, f"xcodebuild: error: {workspace} does not exist, or lacks that scheme.")
    app = products / "ModelRunner.app"
    app.mkdir(parents=True)
    program = [sys.executable, os.path.join(os.path.dirname(__file__), "model_runner.py")]
    (app / "program").write_text(f"#!/bin/sh\nexec {shlex.join(program)}\n")
    (app / "program").chmod(0o755)
    return app


def build(mac, words):
    import plistlib
    from datetime import datetime
    from pathlib import Path

    options, rest = parse(words, _VALUED, _FLAGS, required=("-scheme", "-destination"))
    settings = dict(word.split("=", 1) for word in rest if word != "build" and "=" in word)
    if set(settings) != _SETTINGS or len(rest) > len(settings) + 1 or options["-sdk"] != "iphoneos":
        leave(64, f"xcodebuild: error: cannot build with {rest}")
    udid = options["-destination"].removeprefix("platform=iOS,id=")
    if udid not in [device["udid"] for device in mac["devices"]]:
        leave(70, "xcodebuild: error: Unable to find a destination matching the provided destination specifier")
    if settings["DEVELOPMENT_TEAM"] != mac["team"] or not all(flag in options for flag in _FLAGS):
        leave(65, f'error: No Account for Team "{settings["DEVELOPMENT_TEAM"]}". Add a new account in Accounts.')
    products = Path(settings["SYMROOT"], f"{options['-configuration']}-iphoneos")
    if "-project" in options:
        app = build_project(Path(options["-project"]), options, products)
    else:
        app = build_model_runner(Path(options["-workspace"]), options, products)
    (app / "bundle").write_text(settings["PRODUCT_BUNDLE_IDENTIFIER"])
    profile = {"ExpirationDate": datetime(mac["profiles_end"], 1, 1), "ProvisionedDevices": [udid]}
    (app / "embedded.mobileprovision").write_bytes(b"0\x82\x1d" + plistlib.dumps(profile) + b"\xa0\x82")


def main(*words):
    note_call("xcodebuild", *words)
    mac = state()
    if not mac["xcode"]:
        leave(1, NO_XCODE)
    if words == ("-version",):
        print(f"Xcode {mac['xcode']}\nBuild version 17A324")
    else:
        build(mac, words)


if __name__ == "__main__":
    main(*sys.argv[1:])
