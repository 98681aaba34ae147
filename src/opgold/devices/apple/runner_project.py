"""Builds the C runner for iOS: as the Xcode project of a minimal app, and as a bare program for the simulator."""

import hashlib
import plistlib
import shutil
from pathlib import Path
from typing import Any

from opgold.devices.apple import xcode
from opgold.devices.apple.settings import Slice
from opgold.devices.base import Notify
from opgold.devices.native.build import HEADER, PROGRAM, SOURCES
from opgold.devices.native.cache import cached, digest
from opgold.devices.native.programs import BUILD_TIMEOUT, run_program

_APP_SOURCES = Path(__file__).with_name("app")
_NAME = "runner"
_FRAMEWORKS = ("CoreML", "Foundation", "Network", "UIKit")
_LIBRARIES = ("-lc++", "-lsqlite3", "-lz")  # the last two from 1.31, for its telemetry, which stays off
_LINK_FLAGS = [*_LIBRARIES, *(flag for name in _FRAMEWORKS for flag in ("-framework", name))]
_FILE_TYPES = {".c": "sourcecode.c.c", ".m": "sourcecode.c.objc"}
_SETTINGS = {
    "ALWAYS_SEARCH_USER_PATHS": "NO",
    "CLANG_ENABLE_OBJC_ARC": "YES",
    "CODE_SIGN_IDENTITY": "Apple Development",
    "GCC_C_LANGUAGE_STANDARD": "gnu11",
    "GCC_OPTIMIZATION_LEVEL": "2",
    "GCC_PREPROCESSOR_DEFINITIONS": ["OPGOLD_LINKED"],
    "HEADER_SEARCH_PATHS": ["include"],
    "INFOPLIST_FILE": "Info.plist",
    "IPHONEOS_DEPLOYMENT_TARGET": f"{xcode.OLDEST_IOS}.0",
    "OTHER_LDFLAGS": ["libonnxruntime.a", *_LINK_FLAGS],
    "PRODUCT_NAME": "opgold",
    "SDKROOT": "iphoneos",
    "TARGETED_DEVICE_FAMILY": "1,2",
}
# Only with a scheme does xcodebuild take a destination, and so register the device with the team.
_SCHEME = """<?xml version="1.0" encoding="UTF-8"?>
<Scheme version="1.7"><BuildAction><BuildActionEntries><BuildActionEntry buildForRunning="YES">
  <BuildableReference BuildableIdentifier="primary" BlueprintIdentifier="{target}" BuildableName="opgold.app"
    BlueprintName="{name}" ReferencedContainer="container:{name}.xcodeproj"/>
</BuildActionEntry></BuildActionEntries></BuildAction></Scheme>
"""


def app_project(runtime: Slice) -> xcode.Project:
    files = [*_files_in(_APP_SOURCES), *(path for path in _files_in(SOURCES) if path.name != "main.c")]
    description, target = _describe([path.name for path in files if path.suffix in _FILE_TYPES])

    def write(folder: Path) -> Path:
        project = folder / f"{_NAME}.xcodeproj"
        schemes = project / "xcshareddata" / "xcschemes"
        schemes.mkdir(parents=True)
        (schemes / f"{_NAME}.xcscheme").write_text(_SCHEME.format(name=_NAME, target=target))
        (project / "project.pbxproj").write_bytes(description)
        for path in files:
            shutil.copyfile(path, folder / path.name)
        # Through links, so that no path of the user's has to be quoted in a build setting.
        (folder / "include").symlink_to(runtime.headers)
        (folder / "libonnxruntime.a").symlink_to(runtime.library)
        return project

    inputs = [*files, runtime.library, runtime.headers / HEADER]
    return xcode.Project(_NAME, digest(inputs, description.decode()), write)


def simulator_program(runtime: Slice, arch: str, xcode_version: str, notify: Notify) -> Path:
    target = f"{arch}-apple-ios{xcode.OLDEST_IOS}.0-simulator"
    compiler = ["xcrun", "--sdk", "iphonesimulator", "clang", "-target", target, "-std=gnu11", "-O2", "-DOPGOLD_LINKED"]

    def build(folder: Path) -> None:
        notify("Building the C runner for the simulator.")
        inputs = ["-I", str(runtime.headers), *map(str, sorted(SOURCES.glob("*.c"))), str(runtime.library)]
        ran = run_program([*compiler, *inputs, *_LINK_FLAGS, "-o", str(folder / PROGRAM)], BUILD_TIMEOUT)
        if ran.status != 0:
            raise xcode.build_failure("the runner for the simulator", ran.said)

    files = [*_files_in(SOURCES), runtime.library, runtime.headers / HEADER]
    return cached(f"simulator-{digest(files, xcode_version, *compiler, *_LINK_FLAGS)}", build) / PROGRAM


def _files_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.suffix in (".c", ".h", ".m", ".plist"))


def _describe(sources: list[str]) -> tuple[bytes, str]:
    """A project.pbxproj, which Xcode also reads as XML, and the key of its one target."""
    objects: dict[str, dict[str, Any]] = {}

    def add(isa: str, **fields: Any) -> str:
        key = hashlib.sha256(str(len(objects)).encode()).hexdigest()[:24].upper()
        objects[key] = {"isa": isa, **fields}
        return key

    def configurations(settings: dict[str, Any]) -> str:
        release = add("XCBuildConfiguration", name="Release", buildSettings=settings)
        return add("XCConfigurationList", buildConfigurations=[release], defaultConfigurationName="Release")

    files = [
        add("PBXFileReference", path=name, lastKnownFileType=_FILE_TYPES[Path(name).suffix], sourceTree="<group>")
        for name in sources
    ]
    product = add(
        "PBXFileReference", path="opgold.app", explicitFileType="wrapper.application", sourceTree="BUILT_PRODUCTS_DIR"
    )
    products = add("PBXGroup", name="Products", children=[product], sourceTree="<group>")
    target = add(
        "PBXNativeTarget",
        name=_NAME,
        productName=_NAME,
        productType="com.apple.product-type.application",
        productReference=product,
        buildConfigurationList=configurations(_SETTINGS),
        buildPhases=[add("PBXSourcesBuildPhase", files=[add("PBXBuildFile", fileRef=file) for file in files])],
        buildRules=[],
        dependencies=[],
    )
    root = add(
        "PBXProject",
        buildConfigurationList=configurations({"SDKROOT": "iphoneos"}),
        compatibilityVersion="Xcode 14.0",
        mainGroup=add("PBXGroup", children=[*files, products], sourceTree="<group>"),
        productRefGroup=products,
        projectDirPath="",
        projectRoot="",
        targets=[target],
    )
    document = {"archiveVersion": "1", "classes": {}, "objectVersion": "56", "objects": objects, "rootObject": root}
    return plistlib.dumps(document), target
