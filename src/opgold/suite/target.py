"""Where a case runs: the names of runtimes, ranges of their releases, and the facts found on arrival."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import InvalidVersion, Version

from opgold.errors import BadInput, unknown_name
from opgold.spec import RUNTIMES, Spec, find_spec

DEFAULT_RUNTIME = "onnxruntime"
ARCHITECTURES = ("x86_64", "arm64")
_NAME = re.compile(r"\s*(?P<name>[\w.-]*)(?::(?P<variant>[\w-]*))?\s*(?P<rest>.*?)\s*", re.DOTALL)


def _split(text: str) -> tuple[Spec, str | None, str]:
    """The runtime, the variant if one is written, and whatever follows."""
    parts = _NAME.fullmatch(text)
    assert parts
    spec = find_spec(parts["name"].lower() or text)
    if (
        parts["variant"] is not None
        and parts["variant"] not in spec.variants
        and not (parts["variant"] and spec.any_variant)
    ):
        raise unknown_name(f"variant of {spec.name}", parts["variant"], spec.variants)
    return spec, parts["variant"], parts["rest"]


@dataclass(frozen=True)
class Runtime:
    """`NAME[:VARIANT]`, then `==VERSION` for a release or `@PYTHON` for the user's own interpreter.

    A converter may be followed by `+RUNTIME`, written the same way, to run what it makes.
    """

    name: str
    chosen_variant: str | None = None
    version: str | None = None
    python: str | None = None
    requested: bool = field(default=True, compare=False)  # False if only a suite names it
    unregistered: Spec | None = field(default=None, compare=False, repr=False)
    runs_on: "Runtime | None" = None  # if one was chosen in place of the converter's usual one

    @classmethod
    def of(cls, spec: Spec) -> "Runtime":
        """For a worker that no user names, such as the oracle's."""
        return cls(spec.name, unregistered=spec)

    @classmethod
    def parse(cls, text: str) -> "Runtime":
        spec, variant, rest = _split(text)
        # A path or a local version may hold a plus sign too.
        for plus in re.finditer(r"\+\s*([\w.-]*)(?![^:=@+])", rest):
            if plus.start() == 0 or plus[1].lower() in RUNTIMES.names():
                return cls.parse(text.rstrip().removesuffix(rest[plus.start() :]))._then(rest[plus.start() + 1 :])
        if not rest:
            return cls(spec.name, variant)
        if rest.startswith("@") and rest[1:]:
            return cls(spec.name, variant, python=rest[1:])
        if rest.startswith("==") and (version := parse_version(rest[2:])):
            return cls(spec.name, variant, str(version))
        raise BadInput(f"Cannot read the runtime {text!r}. Write NAME[:VARIANT], then ==VERSION or @PYTHON if wanted.")

    def _then(self, text: str) -> "Runtime":
        runner = Runtime.parse(text)
        if not self.spec.runs_on or runner.spec.runs_on:
            raise BadInput(f"Cannot read {self}+{runner}. Write a converter before the +, and a runtime after it.")
        return replace(self, runs_on=runner)

    @property
    def runner(self) -> "Runtime":
        """What runs the model: this runtime, or the one that is given what this converter makes."""
        if self.runs_on or not self.spec.runs_on:
            return self.runs_on or self
        usual = Runtime.parse(self.spec.runs_on)
        one_package = usual.spec.distribution == self.spec.distribution
        return replace(usual, version=self.version, python=self.python) if one_package else usual

    @property
    def spec(self) -> Spec:
        spec = self.unregistered or find_spec(self.name)
        if spec.any_variant:
            return spec.any_variant(self.chosen_variant or spec.default_variant)
        return spec.plugins.get(self.chosen_variant or "", spec)

    @property
    def variant(self) -> str:
        return self.chosen_variant or self.spec.default_variant

    @property
    def label(self) -> str:
        """Name and variant."""
        return f"{self.name}:{self.variant}" if self.variant else self.name

    @property
    def route(self) -> str:
        """As results record it, so that those of one converter on two runtimes stay apart."""
        return str(replace(self, version=None, python=None))

    def __str__(self) -> str:
        build = f"=={self.version}" if self.version else f"@{self.python}" if self.python else ""
        return self.label + build + (f"+{self.runs_on}" if self.runs_on else "")

    def on_device_with(self, only: str | None) -> "Runtime":
        """Where a device has only one runtime, that is given what a converter makes."""
        return self._then(only) if only and self.spec.runs_on and not self.runs_on else self

    def fed_by(self, converters: Mapping[str, str]) -> "Runtime":
        """For a model that only converters take: the one for this runtime's format, with this runtime after it."""
        name = next((converters[each] for each in self.spec.formats if each in converters), None)
        if name is None or self.spec.runs_on:
            return self
        converter = Runtime(name, python=self.python, requested=self.requested or bool(self.version))
        if converter.spec.distribution == self.spec.distribution:
            converter = replace(converter, version=self.version)
        return converter if converter.runner == self else replace(converter, runs_on=self)

    def in_build_of(self, other: "Runtime") -> "Runtime":
        """This runtime, taken from the release or interpreter that `other` asks for, if it is the same product."""
        if other.spec is not self.spec or not (other.version or other.python):
            return self
        return replace(self, version=other.version, python=other.python)


@dataclass(frozen=True)
class Target:
    runtime: Runtime
    device: str = "host"

    def __str__(self) -> str:
        return str(self.runtime) if self.device == "host" else f"{self.runtime},{self.device}"


@dataclass(frozen=True)
class Setting:
    """What a target turned out to be."""

    runtime: str
    variant: str
    version: str
    device: str  # its kind, with no serial; "host" for linux and macos
    system: str  # linux, macos, android or ios
    arch: str
    hardware: str  # the device's model, or the host's processor
    facts: Mapping[str, Any] = field(default_factory=dict)  # from the device and the runtime's build

    @property
    def label(self) -> str:
        return f"{self.runtime}:{self.variant}" if self.variant else self.runtime


@dataclass(frozen=True)
class Releases:
    """`NAME[:VARIANT][SPECIFIERS]`, as in "onnxruntime>=1.17,<1.32". A bare name means the default variant."""

    runtime: Runtime
    specifiers: SpecifierSet

    @classmethod
    def parse(cls, text: str) -> "Releases":
        spec, variant, rest = _split(text)
        try:
            return cls(Runtime(spec.name, variant), SpecifierSet(rest))
        except InvalidSpecifier:
            raise BadInput(f"Cannot read the releases in {text!r}. Write them like >=1.17,<1.32.") from None

    def covers(self, setting: Setting) -> bool:
        return (self.runtime.name, self.runtime.variant) == (setting.runtime, setting.variant) and self.has(setting)

    def has(self, setting: Setting) -> bool:
        version = parse_version(setting.version)
        # A source build or a release candidate counts as the release that it leads to.
        return self.specifiers.contains(version.base_version) if version else not self.specifiers


@dataclass(frozen=True)
class Requires:
    """A condition on the target, such as `Requires("API level 29", lambda on: on.facts["api_level"] >= 29)`.

    `on` has `runtime`, `variant`, `version`, `device`, `system`, `arch`, `hardware` and `facts`. The facts are the
    `name = value` lines of `opgold devices`.
    """

    what: str
    test: Callable[[Setting], object]


def applies(on: str | None, requires: Requires | None, setting: Setting) -> bool:
    """Whether an expectation limited to some releases, or by a condition, holds in this setting."""
    return (on is None or Releases.parse(on).covers(setting)) and (requires is None or bool(requires.test(setting)))


def parse_version(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def runtimes_for(named: Sequence[str], requested: Sequence[Runtime]) -> list[Runtime]:
    """The runtimes on which to run a case that names these, when the user asks for those.

    A case that names none runs on whatever is asked for. Otherwise a request applies to the case's runtimes of the
    same name: it sets their release and, where the case leaves the variant open, the variant.
    """
    own = [Runtime.parse(text) for text in named]
    if not own or not requested:
        chosen = [replace(runtime, requested=False) for runtime in own] or list(requested) or [Runtime(DEFAULT_RUNTIME)]
    else:
        chosen = [
            replace(
                runtime,
                chosen_variant=request.chosen_variant or runtime.chosen_variant,
                runs_on=request.runs_on or runtime.runs_on,
            ).in_build_of(request)
            for request in requested
            for runtime in own
            if runtime.name == request.name
            and (None in (request.chosen_variant, runtime.chosen_variant) or request.variant == runtime.variant)
            and (request.chosen_variant or request.spec is runtime.spec)
        ]
    return list({str(runtime): runtime for runtime in chosen}.values())


def check_taken(options: Iterable[str], runtimes: Iterable[Runtime]) -> None:
    """Refuse an option that would reach none of these runtimes, nor one that runs what they convert."""
    runtimes = list(runtimes)
    chosen = dict.fromkeys(runtime.name for runtime in runtimes)
    taken = {key for runtime in runtimes for key in (*runtime.spec.options, *runtime.runner.spec.options)}
    for key in options:
        if key not in taken:
            raise unknown_name(f"option of {' or '.join(chosen)}", key, taken)
