"""Finds an accelerator's execution provider in the Python package, and attaches it to sessions."""

from __future__ import annotations

import importlib.util
import os
import re
from typing import Any, Protocol

from opgold.runtimes.onnxruntime.settings import ACCELERATORS, COREML_FLAGS, Provider, need_release, release_of
from opgold.worker.backend import Missing

_WHERE_TO_FIND = {
    "coreml": "Run it on macOS, or with --device ipad, iphone or ios-simulator.",
    "nnapi": "Run it with --device android or android-emulator.",
    "xnnpack": "The packages for Android and iOS have it. Or build with --use_xnnpack, and name that build as "
    "onnxruntime:xnnpack@PYTHON.",
}
_VULKAN_CURE = (
    "On Linux it needs libvulkan1 and a Vulkan driver: the GPU's own, or mesa-vulkan-drivers 25 or later "
    "(for Debian 12, from bookworm-backports)."
)


class Source(Protocol):
    """Where a provider comes from."""

    facts: dict[str, Any]

    def attach(self, provider: Provider, session_options: Any) -> list[Any] | None: ...


class BuiltIn:
    """A provider that is compiled into the package."""

    def __init__(self, ort: Any) -> None:
        self.ort = ort
        self.facts: dict[str, Any] = {}

    def attach(self, provider: Provider, session_options: Any) -> list[Any] | None:
        """The session's `providers`. The CPU's is implied, and naming it conflicts with turning its fallback off."""
        if not provider.flags:
            return [(provider.name, provider.options)]
        if provider.name != ACCELERATORS["coreml"]:
            raise Missing(f"onnxruntime's Python binding cannot pass flags to {provider.name}. Run it on a device.")
        need_release(release_of(self.ort.__version__), (1, 19), "Setting Core ML's options from Python")
        flags = [name for name, bit, _ in COREML_FLAGS.values() if provider.flags & bit]
        if "COREML_FLAG_ENABLE_ON_SUBGRAPH" in flags:
            need_release(release_of(self.ort.__version__), (1, 21), "Setting EnableOnSubgraphs from Python")
        return [(provider.name, {"flags": "|".join(flags)})]


class WebGpuPlugin:
    """The WebGPU provider from its own package."""

    def __init__(self, ort: Any) -> None:
        if [int(number) for number in re.findall(r"\d+", ort.__version__)] < [1, 24, 4]:
            raise Missing("The WebGPU provider needs onnxruntime 1.24.4 or later.")
        if importlib.util.find_spec("onnxruntime_ep_webgpu") is None:
            raise Missing("The WebGPU provider is not installed. Run: pip install onnxruntime-ep-webgpu")
        import onnxruntime_ep_webgpu as plugin

        os.environ.setdefault("ORT_WEBGPU_EP_ALLOW_SOFTWARE_ADAPTER", "1")  # it still prefers a GPU
        try:
            ort.register_execution_provider_library("webgpu", plugin.get_library_path())
        except Exception as error:
            raise Missing(f"onnxruntime {ort.__version__} cannot load onnxruntime-ep-webgpu: {error}") from error
        self.devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]
        if not self.devices:
            raise Missing(f"The WebGPU provider found no device. {_VULKAN_CURE}")
        self._try_adapter(ort)
        self.facts = {"webgpu_adapter": "software" if self.devices[0].device.type.name == "CPU" else "gpu"}

    def attach(self, provider: Provider, session_options: Any) -> list[Any] | None:
        session_options.add_provider_for_devices(self.devices, provider.options)
        return None

    def _try_adapter(self, ort: Any) -> None:
        """Only a session asks for the adapter, and the lack of one must not pass for a refusal of the user's model."""
        from onnxruntime.datasets import get_example

        options = ort.SessionOptions()
        options.log_severity_level = 3
        options.add_provider_for_devices(self.devices, {})
        try:
            ort.InferenceSession(get_example("sigmoid.onnx"), options, enable_fallback=0)
        except Exception as error:
            cause = str(error).strip().rpartition(" was false. ")[2]
            too_new = "ort_version_supported" in cause
            cure = "This onnxruntime rejects so new a plugin. Use a later release." if too_new else _VULKAN_CURE
            raise Missing(f"The WebGPU provider cannot start ({cause}). {cure}") from error


def find_provider(ort: Any, variant: str) -> Source:
    """Raises `Missing` for an absent provider, about which the runtime would only warn."""
    if variant not in ACCELERATORS or ACCELERATORS[variant] in ort.get_available_providers():
        return BuiltIn(ort)
    if variant == "webgpu":
        return WebGpuPlugin(ort)
    raise Missing(f"This build of onnxruntime has no {ACCELERATORS[variant]}. {_WHERE_TO_FIND[variant]}")
