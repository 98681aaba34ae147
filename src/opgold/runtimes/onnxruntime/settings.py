"""From a variant and a case's options to the settings of an ONNX Runtime session.

The Python worker and the C runner both apply these, so a case means the same on every device.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from opgold.errors import BadInput
from opgold.worker.backend import Missing

CPU = "CPUExecutionProvider"
ACCELERATORS = {
    "coreml": "CoreMLExecutionProvider",
    "nnapi": "NnapiExecutionProvider",
    "xnnpack": "XnnpackExecutionProvider",
    "webgpu": "WebGpuExecutionProvider",
    "qnn": "QNNExecutionProvider",
}
# These turn each group of nodes into one model of their own. The others have a kernel for each node.
COMPILING = (ACCELERATORS["coreml"], ACCELERATORS["nnapi"], ACCELERATORS["qnn"])
OPTIONS = (
    "disabled_optimizers",
    "session_config",
    "session_options",
    "io_binding",
    "verbose",
    "provider_options",
    "nnapi_flags",
)
VERBOSE, WARNING, ERROR = 0, 2, 3
# The attributes of SessionOptions that a case may set, each with its choices and their numbers in the C API.
_SWITCH = {"0": 0, "1": 1}
SESSION_OPTIONS = {
    "enable_cpu_mem_arena": _SWITCH,
    "enable_mem_pattern": _SWITCH,
    "execution_mode": {"ORT_SEQUENTIAL": 0, "ORT_PARALLEL": 1},
    "graph_optimization_level": {
        "ORT_DISABLE_ALL": 0,
        "ORT_ENABLE_BASIC": 1,
        "ORT_ENABLE_EXTENDED": 2,
        "ORT_ENABLE_ALL": 99,
    },
    "inter_op_num_threads": {str(count): count for count in range(17)},
}

Release = tuple[int, int]

NNAPI_FLAGS = {"USE_FP16": 0x1, "USE_NCHW": 0x2, "CPU_DISABLED": 0x4, "CPU_ONLY": 0x8}
_COREML_NAMED_OPTIONS: Release = (1, 21)
_COREML_DEFAULTS = {
    "ModelFormat": "NeuralNetwork",
    "MLComputeUnits": "ALL",
    "RequireStaticInputShapes": "0",
    "EnableOnSubgraphs": "0",
}
# What stood for each named option in older releases: the flag's name, its bit and the first release to have it.
# The bit 0x4 is left out: it asked for a device that has a Neural Engine, and did not choose the compute units.
COREML_FLAGS = {
    ("MLComputeUnits", "CPUOnly"): ("COREML_FLAG_USE_CPU_ONLY", 0x1, (1, 7)),
    ("EnableOnSubgraphs", "1"): ("COREML_FLAG_ENABLE_ON_SUBGRAPH", 0x2, (1, 7)),
    ("RequireStaticInputShapes", "1"): ("COREML_FLAG_ONLY_ALLOW_STATIC_INPUT_SHAPES", 0x8, (1, 16)),
    ("ModelFormat", "MLProgram"): ("COREML_FLAG_CREATE_MLPROGRAM", 0x10, (1, 18)),
    ("MLComputeUnits", "CPUAndGPU"): ("COREML_FLAG_USE_CPU_AND_GPU", 0x20, (1, 20)),
}
_COREML_CHOICES = {
    "ModelFormat": ("NeuralNetwork", "MLProgram"),
    "MLComputeUnits": ("ALL", "CPUOnly", "CPUAndGPU", "CPUAndNeuralEngine"),
}


@dataclass(frozen=True)
class Provider:
    """The execution provider to put before the CPU's. It takes `flags` if they are not None, else `options`."""

    name: str  # as the runtime lists it
    short_name: str  # as SessionOptionsAppendExecutionProvider takes it
    options: dict[str, str] = field(default_factory=dict)
    flags: int | None = None  # for OrtSessionOptionsAppendExecutionProvider_ + short_name


@dataclass(frozen=True)
class Settings:
    optimise: bool  # ORT_ENABLE_ALL, or else ORT_DISABLE_ALL
    config: dict[str, str]
    disabled_optimizers: tuple[str, ...]
    log_severity: int  # of the session and of the default logger, while the model loads
    provider: Provider | None
    record_assignment: bool  # whether the session can be asked where it put each node
    session_options: dict[str, int] = field(default_factory=dict)
    io_binding: bool = False

    @property
    def needs_profile(self) -> bool:
        """A provider of kernels makes no partitions. Only the order of execution shows how often it hands over."""
        return self.provider is not None and self.provider.name not in COMPILING

    def config_for_c(self, version: str) -> dict[str, str]:
        """The config entries with the disabled optimisers among them: the C API has no other way to name those."""
        if not self.disabled_optimizers:
            return self.config
        need_release(release_of(version), (1, 18), "disabled_optimizers on a device")
        return {**self.config, "optimization.disable_specified_optimizers": ";".join(self.disabled_optimizers)}


def session_settings(variant: str, options: Mapping[str, Any], version: str, threads: int = 0) -> Settings:
    """Raises `Missing` for what this release would silently ignore, and `BadInput` for a malformed option."""
    release = release_of(version)
    provider = _provider(variant, options, release, threads)
    config = _texts(options, "session_config")
    if config.get("session.disable_cpu_ep_fallback") == "1":
        need_release(release, (1, 16), "session.disable_cpu_ep_fallback")
    record_assignment = provider is not None and release >= (1, 24)
    if record_assignment:
        config["session.record_ep_graph_assignment_info"] = "1"
    return Settings(
        optimise=variant != "unoptimised",
        config=config,
        disabled_optimizers=_names(options, "disabled_optimizers"),
        # Only the verbose log has the final placement, and the reasons for it.
        log_severity=VERBOSE if provider or options.get("verbose") else WARNING,
        provider=provider,
        record_assignment=record_assignment,
        session_options=_session_options(variant, options),
        io_binding=_switch(options, "io_binding"),
    )


def weight_only_in_int8(variant: str, options: Mapping[str, Any]) -> bool:
    """The optimiser fuses DequantizeLinear and MatMul into MatMulNBits, at level 4 by its documented default."""
    config = _texts(options, "session_config")
    fuses = variant != "unoptimised" and config.get("session.disable_quant_qdq") != "1"
    return fuses and config.get("session.qdq_matmulnbits_accuracy_level", "4") == "4"


def _session_options(variant: str, options: Mapping[str, Any]) -> dict[str, int]:
    chosen = {}
    for name, value in _texts(options, "session_options").items():
        _check_choice("session_options", name, SESSION_OPTIONS)
        _check_choice(name, value, SESSION_OPTIONS[name])
        if (variant, name) != ("unoptimised", "graph_optimization_level"):
            chosen[name] = SESSION_OPTIONS[name][value]
    return chosen


def _switch(options: Mapping[str, Any], option: str) -> bool:
    if (given := options.get(option, False)) not in (True, False):
        raise BadInput(f"The option {option} takes true or false, not {given!r}.")
    return bool(given)


def compute_units(variant: str) -> dict[str, dict[str, Any]]:
    if variant != "coreml":
        return {"": {}}
    return {units: {"provider_options": {"MLComputeUnits": units}} for units in _COREML_CHOICES["MLComputeUnits"]}


def may_compute_in_float16(variant: str, options: Mapping[str, Any]) -> bool:
    """Whether these options let the provider run a float32 model at half precision."""
    if variant == "nnapi":
        return bool(_nnapi_flags(options) & NNAPI_FLAGS["USE_FP16"])
    if variant == "coreml":
        # An ML Program keeps its declared types. A NeuralNetwork has none, and only the CPU runs it in float32.
        chosen = {**_COREML_DEFAULTS, **_texts(options, "provider_options")}
        return chosen["ModelFormat"] == "NeuralNetwork" and chosen["MLComputeUnits"] != "CPUOnly"
    return False


def provider_options(options: Mapping[str, Any]) -> dict[str, str]:
    return _texts(options, "provider_options")


def lacks_new_kernel(refusal: str, version: str) -> bool:
    """Release 1.15 accepts opset 19 while some of its kernels end at 18. No later release has such a gap."""
    return bool(re.search(r"Could not find an implementation for \w+\(19\)", refusal)) and release_of(version) < (1, 16)


def release_of(version: str) -> Release:
    numbers = re.match(r"(\d+)\.(\d+)", version)
    if not numbers:
        raise ValueError(f"Cannot read the onnxruntime version {version!r}.")
    return int(numbers[1]), int(numbers[2])


def _provider(variant: str, options: Mapping[str, Any], release: Release, threads: int) -> Provider | None:
    name = ACCELERATORS.get(variant)
    if name is None:
        return None
    given = _texts(options, "provider_options")
    if variant == "nnapi":
        if given:
            raise BadInput("NNAPI takes no provider_options. Use nnapi_flags.")
        return Provider(name, "Nnapi", flags=_nnapi_flags(options))
    if variant == "coreml":
        for key in given.keys() & _COREML_CHOICES.keys():
            _check_choice(key, given[key], _COREML_CHOICES[key])
        if release >= _COREML_NAMED_OPTIONS:
            return Provider(name, "CoreML", given)
        return Provider(name, "CoreML", flags=_coreml_flags(given, release))
    if variant == "xnnpack":  # it has a thread pool of its own
        return Provider(name, "XNNPACK", {"intra_op_num_threads": str(threads), **given} if threads else given)
    return Provider(name, "QNN" if variant == "qnn" else "WebGPU", given)


def _nnapi_flags(options: Mapping[str, Any]) -> int:
    flags = 0
    for given in _names(options, "nnapi_flags"):
        name = given.removeprefix("NNAPI_FLAG_")
        _check_choice("nnapi_flags", name, NNAPI_FLAGS)
        flags |= NNAPI_FLAGS[name]
    return flags


def _coreml_flags(given: Mapping[str, str], release: Release) -> int:
    flags = 0
    for key, value in given.items():
        if _COREML_DEFAULTS.get(key) != value:
            _, bit, since = COREML_FLAGS.get((key, value), ("", 0, _COREML_NAMED_OPTIONS))
            need_release(release, since, f"Core ML's {key}={value}")
            flags |= bit
    return flags


def need_release(release: Release, since: Release, what: str) -> None:
    if release < since:
        raise Missing(f"{what} needs onnxruntime {since[0]}.{since[1]} or later.")


def _check_choice(option: str, value: str, choices: Iterable[str]) -> None:
    if value not in choices:
        raise BadInput(f"{option} cannot be {value!r}. Choices: {', '.join(choices)}.")


def _texts(options: Mapping[str, Any], option: str) -> dict[str, str]:
    given = options.get(option, {})
    if not isinstance(given, Mapping):
        raise BadInput(f"The option {option} takes a dict, not {given!r}.")
    # The runtime compares with "1", so it would take "True" for off.
    return {str(key): str(int(value) if isinstance(value, bool) else value) for key, value in given.items()}


def _names(options: Mapping[str, Any], option: str) -> tuple[str, ...]:
    given = options.get(option, ())
    names = [given] if isinstance(given, str) else given
    if not isinstance(names, (list, tuple, set, frozenset)) or not all(isinstance(name, str) for name in names):
        raise BadInput(f"The option {option} takes a list of names, not {given!r}.")
    return tuple(sorted(set(names)))
