"""The options of a case that concern Core ML, under the names that `coremltools.convert` gives them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

from opgold.errors import BadInput

# Each deployment target that has ML Programs, and the first macOS that runs it.
FIRST_MACOS = {"iOS15": 12, "iOS16": 13, "iOS17": 14, "iOS18": 15, "iOS26": 26}
COMPUTE_UNITS = ("ALL", "CPU_ONLY", "CPU_AND_GPU", "CPU_AND_NE")
_CHOICES = {
    "minimum_deployment_target": tuple(FIRST_MACOS),
    "compute_precision": ("float32", "float16"),
    "compute_units": COMPUTE_UNITS,
}


@dataclass(frozen=True)
class Options:
    minimum_deployment_target: str = "iOS16"  # the first with same_lower, and with float16 inputs and outputs
    compute_precision: str = "float32"  # leaves every type as the model declares it
    compute_units: str = "ALL"
    pass_pipeline: Sequence[str] | None = None  # in place of the default passes
    remove_passes: Sequence[str] | str = ()

    def __post_init__(self) -> None:
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in choices:
                raise BadInput(f"Unknown {name} {getattr(self, name)!r}. Choices: {', '.join(choices)}.")
        if not (self.pass_pipeline is None or isinstance(self.pass_pipeline, (list, tuple))):
            raise BadInput('pass_pipeline takes a list of names, such as ["common::const_elimination"].')
        if not isinstance(self.remove_passes, (str, list, tuple)):
            raise BadInput('remove_passes takes a name or a list of names, such as ["common::fuse_conv_scale"].')

    @property
    def removed(self) -> list[str]:
        return [self.remove_passes] if isinstance(self.remove_passes, str) else list(self.remove_passes)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Options:
        """A case's options may also hold those of other runtimes."""
        return cls(**{name: options[name] for name in OPTION_NAMES if name in options})


OPTION_NAMES = tuple(option.name for option in fields(Options))
