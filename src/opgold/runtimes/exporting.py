"""What the converters from PyTorch share. Each is one function, which its worker calls and its script quotes."""

from __future__ import annotations

import gc
import inspect
import json
import textwrap
from collections.abc import Callable
from importlib import import_module, metadata
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from opgold.formats.torch import calling
from opgold.runtimes.named import taking
from opgold.spec import Repro, ScriptParts
from opgold.worker.backend import Backend, Context, Missing
from opgold.worker.job import Artifact, Job
from opgold.worker.options import Kinds, checked

if TYPE_CHECKING:
    from opgold.formats.torch.program import Program

FORMATS = ("pt2", "torch")
TORCH = "2.13.0"  # the release that converters get, unless theirs needs another
# Some of them bring Hugging Face's client, and none needs the network to convert.
ENVIRONMENT = {"HF_HUB_DISABLE_TELEMETRY": "1", "TQDM_DISABLE": "1", "JAX_PLATFORMS": "cpu"}
_LOAD = """def load(source):
    import random

    import torch

    torch.manual_seed(0)
    random.seed(0)
    np.random.seed(0)
    program = {made}
    tensors = {{name: torch.from_numpy(DATA[f"example_{{index}}"]) for index, name in enumerate({names!r})}}
    args, kwargs = arguments(program, tensors)
    return program, args, kwargs, input_names(tensors, args, kwargs)
"""


class TorchBackend(Backend):
    packages: ClassVar[dict[str, str]]  # beside torch: the distribution of each module that it imports
    options: ClassVar[Kinds] = {}

    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        for module, distribution in {"torch": "torch", **self.packages}.items():
            try:
                import_module(module)  # so that a broken install is not taken for a refusal
            except ModuleNotFoundError as error:
                if error.name != module:
                    raise
                raise Missing(f"{distribution} is not installed in that Python. Install it, or leave out @.") from None
        gc.freeze()  # or each collection during a conversion would walk all that was imported

    def facts(self) -> dict[str, Any]:
        return {name: metadata.version(name) for name in ("torch", *self.packages.values())}

    def program(self, job: Job) -> Program:
        from opgold.formats.torch.program import Program

        return Program.load(job.model, job.inputs)


class Exporter(TorchBackend):
    makes: ClassVar[str]  # a format
    # A static method, which does its own imports: (program, args, kwargs, inputs, outputs, target, **options).
    # It gets a module or an exported program, and the names to give its tensors, and writes the file `target`.
    export: Callable[..., None]

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        options, program = self.arguments(job), self.program(job)
        names = program.inputs, [*program.outputs]
        target = context.scratch() / f"model.{self.makes}"
        with taking(options):
            self.export(program.model, *program.call, *names, str(target), **options)
        return self.product(target, program), None

    def product(self, target: Path, program: Program) -> Artifact:
        return Artifact(self.makes, target.read_bytes())

    @classmethod
    def arguments(cls, job: Job) -> dict[str, Any]:
        return checked(job.options, cls.options, next(iter(cls.packages.values())))

    @classmethod
    def repro(cls) -> Repro:
        def parts(job: Job, version: str) -> ScriptParts:
            return script_parts(job, [cls.export], arguments=cls.arguments(job))

        return Repro(Path(__file__).with_name("exporting.py.jinja"), parts)


def script_parts(job: Job, functions: list[Callable[..., Any]], **values: Any) -> ScriptParts:
    """The template's `loading` defines these functions, and `load(source)`."""
    shared: list[Callable[..., Any]] = [
        calling.arguments,
        calling.input_names,
        calling.flattened,
        calling.static_export,
    ]
    quoted = map(inspect.getsource, [*shared, *functions])
    sources = [textwrap.dedent(each).removeprefix("@staticmethod\n") for each in quoted]
    names, made = job.model.meta.get("inputs") or list(job.inputs), "torch.export.load(source)"
    if job.model.format == "torch":
        recipe = json.loads(job.model.data)
        source = textwrap.indent(recipe["source"].strip(), "    ")  # inside, where its names hide none of the script's
        sources.append(f"def make():\n{source}\n\n    return {recipe['name']}(**{recipe['arguments']!r})\n")
        made = "make().eval()"
    sources.append(_LOAD.format(made=made, names=names))
    values |= {"loading": "\n\n".join(sources).strip(), "outputs": job.model.meta.get("outputs")}
    examples = {f"example_{index}": job.inputs[name] for index, name in enumerate(names)}
    return ScriptParts(job.model, values=values, arrays=examples)
