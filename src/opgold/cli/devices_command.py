"""opgold devices"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import click

from opgold.cli.output import Output
from opgold.devices import device_classes, environments, find_device
from opgold.devices.base import Device, Hardware
from opgold.devices.host_device import Host
from opgold.errors import OpgoldError
from opgold.spec import all_specs
from opgold.suite.target import Runtime

_HOST_STARTS = 4  # workers at once: most of their time goes in imports


@click.command()
def command() -> None:
    """List the devices that can be reached and their runtimes, and what is missing for the rest."""
    with Output(doing="Looking for devices") as output:
        for kind, family in device_classes().items():
            try:
                names = [f"{kind}:{serial}" for serial in family.attached(kind)]
            except OpgoldError:
                names = []  # connecting says why, along with whatever else is missing
            for name in names or [kind]:
                output.doing(f"Trying {name}")
                with closing(find_device(name, output.notify)) as device:
                    output.say("\n".join(_describe(name, device)))


def _describe(name: str, device: Device) -> Iterator[str]:
    try:
        hardware = device.connect()
    except OpgoldError as error:
        yield from (f"{name}: not available", f"  {error}")
        return
    on_host = isinstance(device, Host)
    if on_host and name != "host":
        yield f"{name}: another name for host"
        return
    yield f"{name}: {hardware.model}, {hardware.system} {hardware.arch}{', emulated' if hardware.emulated else ''}"
    if not on_host:
        yield from _facts(hardware)
    runtimes = [runtime for runtime in _all_runtimes() if device.supports(runtime)]
    width = max((len(runtime.label) for runtime in runtimes), default=0)
    with ThreadPoolExecutor(_HOST_STARTS if on_host else 1) as pool:
        states = pool.map(lambda runtime: _state(device, runtime), runtimes)
        yield from (f"  {runtime.label:<{width}}  {state}" for runtime, state in zip(runtimes, states, strict=True))


def _facts(hardware: Hardware) -> Iterator[str]:
    for name, value in hardware.facts.items():
        if isinstance(value, list):
            value = ", ".join(" ".join(map(str, item.values())) if isinstance(item, dict) else item for item in value)
        yield f"  {name} = {'none' if value == '' else value}"


def _all_runtimes() -> list[Runtime]:
    return [
        Runtime(spec.name, variant or None)
        for spec in all_specs()
        for variant in dict.fromkeys((spec.default_variant, *spec.variants))
    ]


def _state(device: Device, runtime: Runtime) -> str:
    """Found by starting the runtime, since one that is installed may still not work."""
    spec = runtime.spec
    if spec.devices and device.kind not in spec.devices:
        return "runs only on its own devices, below"
    if not environments.is_made(runtime):
        state = f"not installed yet: {spec.own_environment} gets an environment of its own on first use"
        return state + (spec.licence and f". {spec.licence}")
    try:
        with closing(device.executor(runtime)) as executor:
            return executor.build().version
    except OpgoldError as error:
        return f"missing: {error}"
