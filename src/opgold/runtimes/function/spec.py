"""`function:PACKAGE`: a user's function as the converter, with the package whose releases it depends on."""

from dataclasses import replace
from functools import cache

from opgold.formats.source_text import source_of
from opgold.runtimes.rewriting import TEMPLATE
from opgold.spec import Repro, ScriptParts, Spec

_WANTED = 'The option function takes a function from a model to a model, or "FILE.py:NAME".'
_ANY = Spec(
    "function",
    "opgold.runtimes.function.backend:UsersFunction",
    default_variant="onnx",
    options=("function", "precision"),
    runs_on="onnxruntime:unoptimised",
    prepare_options=lambda options: {**options, "function": source_of(options.get("function"), _WANTED)},
    repro=Repro(
        TEMPLATE, lambda job, version: ScriptParts(job.model, values={**job.options["function"], "arguments": {}})
    ),
)


@cache
def _for_package(package: str) -> Spec:
    # onnx reads the model, and onnxruntime is for the script that `opgold repro` tries.
    needs = tuple(each for each in ("onnx", "onnxruntime") if each != package)
    return replace(_ANY, distribution=package, pins=(("*", "", needs),))


SPEC = replace(_ANY, any_variant=_for_package)
