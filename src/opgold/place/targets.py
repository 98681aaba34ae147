"""What can be asked: a real compiler that runs on the host, or a prediction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from opgold.devices import environments
from opgold.engine.core import Engine
from opgold.errors import BadInput, Unavailable, unknown_name
from opgold.runtimes.onnxruntime.cures import COREML_OPTIONS, own_options
from opgold.runtimes.onnxruntime.qnn.chips import CHIPS
from opgold.runtimes.onnxruntime.settings import provider_options
from opgold.suite.target import DEFAULT_RUNTIME, Runtime, Target, check_taken

NAMES = ("coreml", "nnapi", "webgpu", *CHIPS)


@dataclass(frozen=True)
class Accelerator:
    name: str
    target: Target

    @property
    def predicted(self) -> bool:
        return self.target.runtime.variant in self.target.runtime.spec.predictors


def named(names: Sequence[str], builds: Sequence[str]) -> list[Accelerator]:
    """`builds` are those of --runtime: one of onnxruntime, and one of the QNN plugin."""
    requests = [Runtime.parse(text) for text in builds]
    for request in requests:
        if request.label not in (DEFAULT_RUNTIME, "onnxruntime:qnn") or not (request.version or request.python):
            raise BadInput(
                f"Here --runtime only chooses a release, as in onnxruntime==1.22.1 or onnxruntime:qnn==2.6.0, not "
                f"{request}. Choose the accelerator with --on."
            )
    if len({request.label for request in requests}) < len(requests):
        raise BadInput("Give --runtime one release of each. To compare two, run `opgold place` once for each.")
    found = [_accelerator(name, requests) for name in dict.fromkeys(name.strip().lower() for name in names)]
    for request in requests:
        if not any(each.target.runtime.spec is request.spec for each in found):
            raise BadInput(f"--runtime {request} concerns none of these targets. Leave it out, or change --on.")
    return found


def at_hand(accelerators: Sequence[Accelerator], engine: Engine) -> tuple[list[Accelerator], list[str]]:
    """Those that need no new install, and lines that name the rest."""
    ready, absent = [], dict[str, list[str]]()
    for each in accelerators:
        runtime = each.target.runtime
        try:
            engine.harness.connections.device(each.target.device)  # no install is offered where it could not run
            if not (each.predicted or _is_named(runtime) or environments.is_made(runtime)):
                install = f"Naming one with --on installs {runtime.spec.distribution}. {runtime.spec.licence}"
                raise Unavailable(install.strip())
            if not each.predicted:
                engine.connect(each.target)
        except Unavailable as reason:
            if _is_named(runtime):
                raise
            absent.setdefault(str(reason), []).append(each.name)
        else:
            ready.append(each)
    return ready, [f"Not shown: {', '.join(names)}. {reason}" for reason, names in absent.items()]


def _is_named(runtime: Runtime) -> bool:
    """To name a release of a plugin asks for its targets, which must not then be passed over."""
    return bool(runtime.spec.devices and (runtime.version or runtime.python))


def check_options(options: Mapping[str, Any], accelerators: Sequence[Accelerator]) -> None:
    """An option that reaches no target would look like a cure that failed."""
    for key in options.keys() & set(COREML_OPTIONS):
        raise BadInput(f"{key} is one of Core ML's own options. Write --option provider_options.{key}={options[key]}.")
    check_taken(options, [each.target.runtime for each in accelerators])
    reaching = [own_options(each.target.runtime.variant, options) for each in accelerators]
    names = ", ".join(each.name for each in accelerators)
    known = COREML_OPTIONS if any(each.name == "coreml" for each in accelerators) else ()
    for key in provider_options(options).keys() - known:  # the other providers would take a misspelling in silence
        if get_close_matches(key.lower(), [name.lower() for name in known], cutoff=0.8):
            raise unknown_name("provider option of coreml", key, known)
    for key in provider_options(options).keys() - {key for own in reaching for key in provider_options(own)}:
        raise unknown_name(f"provider option of {names}", key, known)
    if "nnapi_flags" in options and not any("nnapi_flags" in own for own in reaching):
        raise BadInput(f"nnapi_flags means nothing to {names}. Leave it out, or add --on nnapi.")


def _accelerator(name: str, requests: Sequence[Runtime]) -> Accelerator:
    if name not in NAMES:
        raise unknown_name("target", name, NAMES)
    target = Target(Runtime(DEFAULT_RUNTIME, "qnn"), name) if name in CHIPS else Target(Runtime(DEFAULT_RUNTIME, name))
    for request in requests:
        target = replace(target, runtime=target.runtime.in_build_of(request))
    return Accelerator(name, target)
