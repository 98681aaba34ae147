"""What is to be measured: the two models, the samples and the target. All bad input is refused here."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from opgold.accuracy.samples import Inputs, Samples, find_samples
from opgold.engine.selection import Selection
from opgold.errors import BadInput
from opgold.files import explained, shown
from opgold.formats import find_format, format_of
from opgold.formats.limits import Limits
from opgold.formats.matching import shapes_for_both
from opgold.formats.model_file import ModelFile, open_model, with_signature
from opgold.sources.layout import Layout
from opgold.sources.signatures import signatures_of
from opgold.sources.tests import Test
from opgold.sources.user_models import UserOptions, check_options, model_tests
from opgold.suite.target import Target, check_taken
from opgold.worker.job import Artifact


@dataclass(frozen=True)
class Request:
    original: Artifact
    shipped: Artifact
    original_name: str
    test: Test  # of the shipped model: its id, limits and options
    selection: Selection
    target: Target
    samples: Samples
    told: Sequence[str]  # how inputs and outputs match, where the models leave that open
    layers: bool
    timed: bool

    @classmethod
    def of(
        cls,
        original: Path,
        shipped: Path,
        inputs: Inputs,
        runtime: str | None,
        device: str,
        options: UserOptions,
        *,
        told: Sequence[str] = (),
        layers: bool = True,
        timed: bool = True,
    ) -> Self:
        (source, data), (product, _) = _model_in(original), _model_in(shipped)
        models = _opened(source, options.limits), _opened(product, options.limits)
        check_options(model_tests(source, None, options), options)
        shapes = shapes_for_both(*models, told)
        samples = find_samples(data if inputs is None else inputs, models[0], shown(original), options, shapes)
        flags = [
            *([f"--inputs={os.fspath(inputs)}"] if isinstance(inputs, str | os.PathLike) else []),
            *(f"--match={text}" for text in told),
            *options.flags,
        ]
        rerun = ("opgold", "accuracy", shown(original), shown(shipped), *flags)
        can_rerun = isinstance(inputs, str | os.PathLike | None)
        (test,) = model_tests(product, None, options)
        test = replace(test, id=shown(shipped), data_set="", further=(), rerun=rerun if can_rerun else ())
        selection = Selection([device], [runtime] if runtime else [])
        # If the device cannot take the runtime, the run says why.
        target, *_ = selection.targets(test.runtimes) or [Target(test.runtimes(selection.runtimes)[0], device)]
        if target.runtime.spec.runs_on:
            raise BadInput(
                f"{target.runtime.label} is a converter, and SHIPPED is converted already. To hold what it makes to "
                f"a limit, run: opgold check {shown(original)} --runtime {runtime} --min-sqnr 25"
            )
        check_taken(options.runtime_options, [target.runtime])
        return cls(*models, shown(original), test, selection, target, samples, told, layers, timed)

    @cached_property
    def output_names(self) -> list[str]:
        """Those of the original that are to be judged."""
        outputs = (find_format(self.original.format).ports(self.original) or ([], []))[1]
        return [port.name for port in outputs if port.name not in self.test.ignored]

    @property
    def is_one_model(self) -> bool:
        one, other = self.original, self.shipped
        return os.path.samefile(str(one.path), str(other.path)) and one.meta == other.meta


def bytes_on_disk(model: Artifact) -> int:
    """With its external data, or all that is in its package."""
    path = Path(str(model.path))
    files = path.rglob("*") if path.is_dir() else [path, *(path.parent / name for name in model.sidecars)]
    return sum(each.stat().st_size for each in files if each.is_file())


def _opened(model: ModelFile, limits: Limits) -> Artifact:
    if not model.signature and (names := signatures_of(model.path, limits)):
        name = shown(model.path)
        raise BadInput(f"{name} has the signatures {', '.join(names)}. Choose one, as in {name}::{names[0]}.")
    return with_signature(open_model(model.path, limits), model.signature)


def _model_in(path: Path) -> tuple[ModelFile, Path | None]:
    """The model, and its folder if that is one of test data. A signature may follow the name, after two colons."""
    signature = None
    if "::" in path.name and not os.path.lexists(path):
        name, _, signature = str(path).rpartition("::")
        path = Path(name)
    if not os.path.lexists(path):
        raise BadInput(f"{str(path)!r} does not exist. Check the path.")
    if format_of(path) or not path.is_dir():
        return ModelFile(path.absolute(), signature=signature), None
    with explained("read", path):
        layout = Layout.of(path)
    if not (model := layout.case_model()):
        raise BadInput(f"{shown(path)} holds no model.onnx. Give one model file, or a folder of test data.")
    return ModelFile(model.absolute(), signature=signature), path if layout.data_sets else None
