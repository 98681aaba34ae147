"""Runs a user's function as a converter from ONNX to ONNX."""

from __future__ import annotations

import re
from importlib import metadata

from opgold.errors import BadInput
from opgold.formats.onnx.loading import load_model
from opgold.formats.source_text import defined
from opgold.worker.backend import Backend, Context, Missing, refusals
from opgold.worker.job import Artifact, Job


class UsersFunction(Backend):
    """Its variant is the package whose releases it depends on."""

    def version(self) -> str:
        try:
            return metadata.version(self.variant)
        except metadata.PackageNotFoundError:
            raise Missing(
                f"{self.variant} is not installed. Install it, or name a release: function:{self.variant}==VERSION"
            ) from None

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        function, precision = job.options["function"], job.options.get("precision")
        if precision is not None and not re.fullmatch(r"float16|(dynamic )?int(4|8|16)", str(precision)):
            raise BadInput(f'The option precision takes "float16", "int8" or "dynamic int8", not {precision!r}.')
        convert, model = defined(function), load_model(job.model)
        with refusals():
            made = convert(model)
        if not isinstance(made, type(model)):
            raise BadInput(f"{function['name']} must return the converted model, and returned {type(made).__name__}.")
        return Artifact("onnx", made.SerializeToString()), precision
