"""constraints.txt gives each machine a release that has a wheel for it, and that pyproject.toml allows there."""

import tomllib

import pytest
from packaging.requirements import Requirement

from support.runs import ROOT

LAST_FOR_OLD_MACS = "1.23.2"


def wanted(lines, system, machine, release, python="3.11"):
    names = {"sys_platform": system, "platform_machine": machine, "platform_release": release}
    names |= {"python_version": python, "python_full_version": f"{python}.1"}
    return [each for each in map(Requirement, lines) if not each.marker or each.marker.evaluate(names)]


def installed(*machine):
    """The release of each package that the extras name."""
    pins = wanted((ROOT / "constraints.txt").read_text().splitlines(), *machine)
    releases = {each.name: str(each.specifier).removeprefix("==") for each in pins}
    assert len(releases) == len(pins)
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
    asked = [each for each in wanted([*extras["onnxruntime"], *extras["all"]], *machine) if each.name != "opgold"]
    assert [each for each in asked if releases[each.name] not in each.specifier] == []
    return {each.name: releases[each.name] for each in asked}


@pytest.mark.parametrize(("python", "onnxsim"), [("3.11", "0.4.36"), ("3.12", "0.5.0"), ("3.13", None)])
def test_an_intel_mac_gets_the_last_releases_that_were_built_for_it(python, onnxsim):
    releases = installed("darwin", "x86_64", "24.6.0", python)
    assert (releases["onnxruntime"], releases.get("onnxsim")) == (LAST_FOR_OLD_MACS, onnxsim)


@pytest.mark.parametrize(
    ("machine", "old"),
    [
        (("darwin", "arm64", "22.6.0"), True),
        (("darwin", "arm64", "23.1.0"), False),
        (("linux", "x86_64", "6.1.0-18-amd64"), False),
    ],
    ids=["macos-13", "macos-14", "linux"],
)
def test_macos_13_is_held_back_and_other_systems_are_not(machine, old):
    releases = installed(*machine)
    assert (releases["onnxruntime"] == LAST_FOR_OLD_MACS, "onnxruntime-ep-webgpu" not in releases) == (old, old)
