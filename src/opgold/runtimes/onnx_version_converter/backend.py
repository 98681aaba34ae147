"""onnx's converter from one opset to another."""

from __future__ import annotations

from typing import Any, ClassVar

from opgold.runtimes.rewriting import Rewriter
from opgold.worker.options import Kinds


class VersionConverter(Rewriter):
    module = "onnx.version_converter"
    options: ClassVar[Kinds] = {"opset": int}

    @staticmethod
    def rewrite(model: Any, opset: int = 21) -> Any:
        from onnx import version_converter

        return version_converter.convert_version(model, opset)
