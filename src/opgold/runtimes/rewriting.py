"""What the converters from ONNX to ONNX share. Each is one function, which its worker calls and its script quotes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Collection
from importlib import import_module
from pathlib import Path
from typing import Any, ClassVar

from opgold.formats.onnx.loading import load_model
from opgold.runtimes.named import check_names, taking
from opgold.spec import Repro, ScriptParts
from opgold.worker.backend import Backend, Context
from opgold.worker.job import Artifact, Job
from opgold.worker.options import Kinds, checked

TEMPLATE = Path(__file__).with_name("rewriting.py.jinja")


class Rewriter(Backend):
    module: ClassVar[str]
    options: ClassVar[Kinds]
    precision: ClassVar[str | None] = None
    rewrite: Callable[..., Any]  # a static method, from a model and the options to a model. It does its own imports.

    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        import_module(self.module)  # so that a broken install is not taken for a refusal

    def choices(self, model: Any) -> dict[str, Collection[str]]:
        """For the options that list names, those that would have an effect."""
        return {}

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        model, options = load_model(job.model), checked(job.options, self.options, self.module)
        check_names(options, self.choices(model) if options else {})
        with taking(options):
            return Artifact("onnx", self.rewrite(model, **options).SerializeToString()), self.precision

    @classmethod
    def repro(cls) -> Repro:
        def parts(job: Job, version: str) -> ScriptParts:
            source = inspect.cleandoc(inspect.getsource(cls.rewrite)).removeprefix("@staticmethod\n")
            arguments = checked(job.options, cls.options, cls.module)
            return ScriptParts(job.model, values={"source": source, "name": "rewrite", "arguments": arguments})

        return Repro(TEMPLATE, parts)
