"""Installs PyTorch's CPU build and no other: on Linux, the package index's own brings gigabytes of CUDA."""

import re
import sys
from collections.abc import Sequence


def for_cpu(requirement: str) -> str:
    """No resolver can meet this with a CUDA build. For macOS there is only one build, which has no label."""
    is_torch = re.fullmatch(r"torch==[\w.]+", requirement)
    return f"{requirement}+cpu" if is_torch and sys.platform == "linux" else requirement


def cpu_builds(options: Sequence[str], requirements: Sequence[str]) -> list[str]:
    """More requirements, for when one of these brings PyTorch without saying so, as a user's converter may."""
    from opgold.devices.uv_client import run_uv  # slow to import

    if sys.platform != "linux" or any(each.startswith("torch==") for each in requirements):
        return []
    resolved = run_uv("pip", "compile", "--quiet", *options, "-", stdin="\n".join(requirements))
    return [f"{each}+cpu" for each in re.findall(r"^torch(?:vision|audio)?==[\d.]+", resolved, re.MULTILINE)]


def install(options: Sequence[str], requirements: Sequence[str]) -> None:
    """From the user's own indexes. Only if those lack the CPU build does it come from PyTorch's, which uv knows."""
    from opgold.devices.index_settings import index_settings
    from opgold.devices.uv_client import UvFailed, run_uv  # slow to import

    try:
        run_uv("pip", "install", "--quiet", *options, *requirements)
    except UvFailed as failure:
        lacks_torch = failure.unsolvable and re.search(
            r"no version of torch\w*==\S+\+cpu|torch was not found", failure.cause
        )
        if not lacks_torch or index_settings().config.get("no-index"):
            raise
        run_uv("pip", "install", "--quiet", "--torch-backend", "cpu", *options, *requirements)
