"""A user's model file, or a folder in ONNX's test-data layout, as a case."""

import os
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import onnx

from opgold.errors import BadInput, unknown_name
from opgold.files import shown
from opgold.formats import find_format, format_of
from opgold.formats.generated_inputs import InputMaker, Sizes
from opgold.formats.limits import Limits
from opgold.formats.model_file import ModelFile, open_model, with_signature
from opgold.formats.onnx.text import Onnx
from opgold.formats.ports import Port, Shape
from opgold.formats.tensor_files import SUFFIXES
from opgold.formats.torch.model import Torch
from opgold.golden.reference import Golden
from opgold.sources import runtime_options, user_data
from opgold.sources.decoders import Decoder, cache_inputs
from opgold.sources.layout import Layout
from opgold.sources.modules import eager_golden
from opgold.sources.signatures import data_sets_of, foreign_inputs, signatures_of
from opgold.sources.steps import check_feedback, later_steps
from opgold.sources.tests import Test, TestData, format_of_model
from opgold.suite.case import Case, Model, Tolerance
from opgold.suite.inputs import materialise
from opgold.worker.job import Artifact, Tensors

_LISTED = 6


@dataclass(frozen=True)
class UserOptions:
    """What the command line, or the caller of `check`, says about users' own models."""

    tolerance: Tolerance = field(default_factory=Tolerance)
    inputs: tuple[str, ...] = ()
    sizes: Sizes = field(default_factory=Sizes)
    ignored: tuple[str, ...] = ()
    freeze_random: bool = False
    limits: Limits = field(default_factory=Limits)
    arrays: Mapping[str, Any] = field(default_factory=dict)  # inputs from Python
    expected: Mapping[str, Any] = field(default_factory=dict)  # the right outputs, from Python
    runtime_options: Mapping[str, Any] = field(default_factory=dict)
    feedback: Mapping[str, str] = field(default_factory=dict)
    feedback_steps: int | None = None
    # These two hold for suites' cases too.
    repeat: int | None = None
    threads: int | None = None

    def __post_init__(self) -> None:
        for name, given in (("inputs", self.arrays), ("expected", self.expected)):
            if not isinstance(given, Mapping):
                raise BadInput(f'{name}= takes arrays by name, as in {{"x": array}}, not a {type(given).__name__}.')
        if not isinstance(self.runtime_options, Mapping):
            raise BadInput(f'options= takes values by name, as in {{"opset": 11}}, not {self.runtime_options!r}.')
        if not isinstance(self.tolerance, Tolerance):
            raise BadInput(f"tolerance= takes a Tolerance, such as Tolerance(rtol=1e-3), not {self.tolerance!r}.")
        Case("model", Onnx(""), feedback=self.feedback, feedback_steps=self.feedback_steps, **self._for_any_case)

    @property
    def _for_any_case(self) -> dict[str, Any]:
        return {name: value for name in ("repeat", "threads") if (value := getattr(self, name)) is not None}

    def applied_to(self, test: Test) -> Test:
        """With --repeat and --threads in place of the case's own."""
        if not (counts := self._for_any_case):
            return test
        prefix = "--opgold-" if test.rerun[:1] == ("pytest",) else "--"
        rerun = test.rerun and (*test.rerun, *(f"{prefix}{name}={count}" for name, count in counts.items()))
        further = tuple(map(self.applied_to, test.further))
        return replace(test, case=replace(test.case, **counts), further=further, rerun=rerun)

    @cached_property
    def flags(self) -> tuple[str, ...]:
        numbers = {name: value for name, value in asdict(self.tolerance).items() if value is not None}
        numbers |= {name: value for name, value in asdict(self.limits).items() if value != getattr(Limits, name)}
        return (
            *(f"--input={text}" for text in self.inputs),
            *(f"--dim={name}={size}" for name, size in self.sizes.dims.items()),
            *(f"--shape={name}={'x'.join(map(str, shape))}" for name, shape in self.sizes.shapes.items()),
            *(f"--ignore-output={name}" for name in self.ignored),
            *runtime_options.as_flags(self.runtime_options),
            *(f"--feedback={name}={source}" for name, source in self.feedback.items()),
            *([f"--feedback-steps={self.feedback_steps}"] if self.feedback_steps else []),
            *(["--freeze-random"] if self.freeze_random else []),
            *(f"--{name.replace('_', '-')}={value}" for name, value in numbers.items()),
        )


@dataclass(frozen=True, eq=False)
class _Reader:
    """Gives one data set of a user's model."""

    source: Path | Model
    data_set: Path | None
    options: UserOptions
    unused: tuple[Path, ...] = ()  # data near the model that no data set reads
    signature: str | None = None
    shapes: Mapping[str, Shape] = field(default_factory=dict)  # for generated inputs, where the user does not say

    @property
    def label(self) -> str:
        return shown(self.source) if isinstance(self.source, Path) else "The model"

    def open(self) -> Artifact:
        if isinstance(self.source, Path):
            return with_signature(open_model(self.source, self.options.limits), self.signature)
        if isinstance(self.source, Onnx):
            self.source.check_nodes()
        return self.source.build(materialise(self.options.arrays) if isinstance(self.source, Onnx | Torch) else {})

    def __call__(self) -> TestData:
        return _read(self, str(self.source) if isinstance(self.source, Path) else self.label)


def check_options(tests: Sequence[Test], options: UserOptions) -> None:
    """Refuse an option that none of the models has a use for, so that a typing mistake does not pass unnoticed."""
    models = [test.read for test in tests if isinstance(test.read, _Reader)]
    given = [
        *replace(options, limits=Limits()).flags,
        *["inputs="] * bool(options.arrays),
        *["expected="] * bool(options.expected),
    ]
    if given and not models:
        option = given[0].partition("=")[0] if given[0].startswith("--") else given[0]
        raise BadInput(f"{option} is for model files and test-data folders. A suite's cases say this for themselves.")
    check_names([(model.label, model.open) for model in models], options)


def check_names(models: Sequence[tuple[str, Callable[[], Artifact]]], options: UserOptions) -> None:
    """Refuse a dimension, input or output that none of these has. Each is a label, and what opens the model."""
    asked = {"dimension": options.sizes.dims, "input": options.sizes.shapes, "output": options.ignored}
    if not any(asked.values()):
        return
    inputs: list[Port] = []
    outputs: list[Port] = []
    for _, opened in models:
        with suppress(*([BadInput] if len(models) > 1 else [])):  # its own result will say so
            own_inputs, own_outputs = _ports(opened())
            inputs, outputs = inputs + own_inputs, outputs + own_outputs
    symbols = {size for port in inputs for size in port.shape or () if isinstance(size, str) and size}
    names = {
        "dimension": symbols | {term.strip() for symbol in symbols for term in symbol.split("+")},
        "input": {port.name for port in inputs},
        "output": {port.name for port in outputs},
    }
    for kind, wanted in asked.items():
        for name in wanted:
            if name not in names[kind]:
                cure = " --shape sets axes that have no name." if kind == "dimension" else ""
                where = models[0][0] if len(models) == 1 else "These models"
                raise BadInput(f"{where}: {unknown_name(kind, name, names[kind])}{cure}")


def model_tests(
    model: Path | Model | onnx.ModelProto, layout: Layout | None, options: UserOptions, named_after: Path | None = None
) -> list[Test]:
    """One, or one for each signature. `layout` is of the model's folder, if that has been listed already."""
    source = Onnx.made_by(lambda: model) if isinstance(model, onnx.ModelProto) else model
    chosen = source.signature if isinstance(source, ModelFile) else None
    if isinstance(source, ModelFile):
        source = source.path
    signatures = signatures_of(source, options.limits) if isinstance(source, Path) else []
    wanted: Sequence[str | None] = signatures if signatures and not chosen else [chosen]
    return [_model_test(source, layout, options, named_after, each, signatures) for each in wanted]


def _model_test(
    source: Path | Model,
    layout: Layout | None,
    options: UserOptions,
    named_after: Path | None,
    signature: str | None,
    signatures: list[str],
) -> Test:
    case_model: Model
    if isinstance(source, Path):
        name = shown(named_after or source) + (f"::{signature}" if signatures else "")
        model_format, case_model = format_of(source), ModelFile(source, signature=signature)
        rerun = () if options.arrays or options.expected else ("opgold", "check", name, *options.flags)
    else:
        name, model_format, case_model, rerun = "model", format_of_model(source), source, ()
    case = Case("model", case_model, tolerance=options.tolerance, options=options.runtime_options)
    data_sets: list[Path] = []
    unused: list[Path] = []
    if isinstance(source, Path):
        with suppress(OSError):  # a model may be readable in a folder that cannot be listed
            layout = layout or Layout.of(source.parent)
            # Whoever gives a model sizes or data of their own has not asked for what happens to lie beside it.
            own = options.sizes.dims or options.sizes.shapes or options.inputs or options.arrays or options.expected
            data_sets, unused = layout.data_of(None if own and not (named_after and layout.data_sets) else source)
            if signature and signatures:
                data_sets = data_sets_of(signature, signatures, data_sets)
    no_data: list[Path | None] = [None]
    first, *further = (
        Test(
            name,
            case,
            _Reader(source, data_set, options, tuple(unused), signature),
            data_set=(data_set.parent if data_set.name == signature else data_set).name
            if data_set and len(data_sets) > 1
            else "",
            usual_runtime=model_format.usual_runtime if model_format else None,
            ignored=options.ignored,
            limits=options.limits,
            rerun=rerun,
        )
        for data_set in data_sets or no_data
    )
    return replace(first, further=tuple(further)) if further else first


def model_of(test: Test) -> Artifact:
    """Without its inputs, for which the options may have been meant otherwise."""
    if not isinstance(reader := test.read, _Reader):
        return reader().model
    model = reader.open()
    return find_format(model.format).freeze_random(model, reader.label)[0] if reader.options.freeze_random else model


def with_shapes(test: Test, shapes: Mapping[str, Shape]) -> Test:
    return replace(test, read=replace(test.read, shapes=shapes)) if isinstance(test.read, _Reader) else test


def _read(reader: _Reader, label: str) -> TestData:
    model, folder, options = reader.open(), reader.data_set, reader.options
    inputs, outputs = _ports(model)
    stored: Tensors = {}
    answer: Tensors = {}
    unused: list[Path] = []
    if folder:
        flat = isinstance(reader.source, Path) and folder == reader.source.parent
        stored, answer, unused = user_data.from_folder(folder, inputs, outputs, options.limits, flat=flat)
        if flat:
            unused = [
                path for path in Layout.of(folder).tensors if path in unused or path.suffix.lower() not in SUFFIXES
            ]
        if reader.signature:
            unused = [path for path in unused if path.name not in find_format(model.format).signatures(model)]
    if answer:
        _check_whole(str(folder), stored, answer, inputs, outputs, options)
    foreign = foreign_inputs(model)
    flags = [text for text in options.inputs if text.partition("=")[0] not in foreign]
    given = user_data.from_flags(flags, inputs, options.limits)
    given |= user_data.from_python({k: v for k, v in options.arrays.items() if k not in foreign}, "input", inputs)
    maker = InputMaker(label, model, options.sizes, options.limits)
    feedback = {name: source for name, source in options.feedback.items() if name not in foreign}
    decoder = None if feedback else Decoder.of(inputs, outputs)
    known = stored | given
    if decoder:
        feeds = decoder.first_inputs(maker, known, options.sizes)
    else:
        feeds = maker.complete(inputs, known, reader.shapes)
    notes = [f"Generated {_listed(maker.guesses)}. --dim, --shape and --input change them."] if maker.guesses else []
    asked = {
        os.path.abspath(os.path.expanduser(part)) for text in options.inputs for part in (text, text.partition("=")[2])
    }
    if passed_over := [shown(path) for path in (*unused, *reader.unused) if os.path.abspath(path) not in asked]:
        notes.append(
            f"Did not use {_listed(passed_over)}. Right answers go in test_data_set_0/output_0.npy beside model.onnx, "
            "with input_0.npy; then check that folder."
        )
    if ignored := [port.name for port in outputs if port.name in options.ignored]:
        notes.append(f"As asked, {', '.join(ignored)} was not checked.")
    frozen = 0
    if options.freeze_random:
        model, frozen = find_format(model.format).freeze_random(model, label)
        notes += [f"Fixed noise stood in for its random nodes ({frozen}), so those were not tested."] if frozen else []
    golden = Golden(answer, "files", given=True) if answer else None
    if options.expected:
        answer = user_data.from_python(options.expected, "output", outputs)
        _check_whole("expected=", stored | given, answer, inputs, outputs, options)
        golden = Golden(answer, "caller", given=True)
    elif answer and (given or frozen):
        golden = None
        notes.append("Its stored outputs were set aside, since they belong to other inputs or other noise.")
    steps = None
    if decoder and (options.feedback_steps or not golden):
        steps = later_steps(decoder.feedback, options.feedback_steps, partial(decoder.later_inputs, maker, feeds))
    elif decoder:
        notes.append("Only the step that its outputs are given for ran. --feedback-steps N goes on from there.")
    elif feedback:
        check_feedback(feedback, inputs, outputs)
        drawn = [port for port in inputs if port.name in feeds.keys() - known.keys() and not port.containers]
        steps = later_steps(
            feedback,
            options.feedback_steps,
            lambda seed: feeds | {port.name: maker.another(port, feeds[port.name].shape, seed) for port in drawn},
        )
    elif options.feedback_steps and not options.feedback:  # else the state is another signature's
        raise BadInput(f"{label} has no state that opgold can tell. Name it with --feedback INPUT=OUTPUT.")
    elif cache := cache_inputs(inputs):
        notes.append(
            f"Only one step ran: opgold cannot tell how {cache[0]} is fed. --feedback INPUT=OUTPUT names that."
        )
    if steps:
        notes.append(f"It takes {len(steps.inputs) + 1} steps, with {_listed([*steps.feedback.values()])} fed back.")
    golden = golden or eager_golden(reader.source, feeds)
    return TestData(model, feeds, golden, tuple(notes), maker.made_any, steps=steps)


def _ports(model: Artifact) -> tuple[list[Port], list[Port]]:
    return find_format(model.format).ports(model) or ([], [])


def _check_whole(
    source: str, given: Tensors, answer: Tensors, inputs: list[Port], outputs: list[Port], options: UserOptions
) -> None:
    if lacking := [port.name for port in inputs if port.name not in given and not port.has_default]:
        names = ", ".join(lacking)
        raise BadInput(f"{source} has outputs but not the input {names} that made them. Add it, or delete the outputs.")
    if lacking := [port.name for port in outputs if port.name not in (*answer, *options.ignored)]:
        raise BadInput(
            f"{source} lacks the output {', '.join(lacking)}. Add it, or delete the others to use the oracle."
        )


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + (f", and {len(names) - _LISTED} more" if len(names) > _LISTED else "")
