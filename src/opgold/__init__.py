"""Golden-model regression suites for on-device ML runtimes.

The names in `__all__` are the whole public API. They load on first use, because pytest imports this
package in every run of whoever has it installed.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from opgold.accuracy.function import accuracy
    from opgold.api import Results, Session, check
    from opgold.engine.results import Result
    from opgold.errors import OpgoldError
    from opgold.formats.mil.text import Mil
    from opgold.formats.model_file import ModelFile
    from opgold.formats.onnx.text import Onnx
    from opgold.formats.torch.model import Torch
    from opgold.report.table import load_results
    from opgold.suite.budgets import Absolute, Recorded, Relative
    from opgold.suite.case import Case, Claim, Refusal, Suite, Tolerance
    from opgold.suite.inputs import TensorSequence, integers, uniform
    from opgold.suite.known import Known
    from opgold.suite.placement import Placement
    from opgold.suite.target import Releases, Requires

__all__ = [
    "Absolute",
    "Case",
    "Claim",
    "Known",
    "Mil",
    "ModelFile",
    "Onnx",
    "OpgoldError",
    "Placement",
    "Recorded",
    "Refusal",
    "Relative",
    "Releases",
    "Requires",
    "Result",
    "Results",
    "Session",
    "Suite",
    "TensorSequence",
    "Tolerance",
    "Torch",
    "accuracy",
    "check",
    "integers",
    "load_results",
    "uniform",
]

_HOMES = {
    "accuracy.function": ("accuracy",),
    "api": ("Results", "Session", "check"),
    "engine.results": ("Result",),
    "errors": ("OpgoldError",),
    "formats.mil.text": ("Mil",),
    "formats.model_file": ("ModelFile",),
    "formats.onnx.text": ("Onnx",),
    "formats.torch.model": ("Torch",),
    "report.table": ("load_results",),
    "suite.budgets": ("Absolute", "Recorded", "Relative"),
    "suite.case": ("Case", "Claim", "Refusal", "Suite", "Tolerance"),
    "suite.inputs": ("TensorSequence", "integers", "uniform"),
    "suite.known": ("Known",),
    "suite.placement": ("Placement",),
    "suite.target": ("Releases", "Requires"),
}


def __getattr__(name: str) -> Any:
    for module, names in _HOMES.items():
        if name in names:
            return getattr(import_module(f"opgold.{module}"), name)
    raise AttributeError(f"module 'opgold' has no attribute {name!r}")


def __dir__() -> list[str]:
    """So that help() and completion find the names before their first use."""
    return sorted({*globals(), *__all__})


class _Package(ModuleType):
    def __setattr__(self, name: str, value: Any) -> None:
        """Importing the subpackage `accuracy` would otherwise put it in place of the function."""
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
