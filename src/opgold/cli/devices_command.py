"""opgold devices"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from shlex import quote

import click

from opgold.cli.output import Output
from opgold.devices import all_runtimes, device_classes, environments, find_device
from opgold.devices.base import Device
from opgold.devices.host_device import Host
from opgold.errors import OpgoldError
from opgold.suite.target import Runtime

_HOST_STARTS = 4  # workers at once: most of their time goes in imports


@click.command()
def command() -> None:
    """List the devices and their runtimes, and what is missing for the rest. It downloads and builds nothing."""
    with Output(doing="Looking for devices") as output:
        for kind, family in device_classes().items():
            try:
                names = [f"{kind}:{serial}" for serial in family.attached(kind)]
            except OpgoldError:
                names = []  # looking at it says why, along with whatever else is missing
            for name in names or [kind]:
                output.doing(f"Looking for {name}")
                with closing(find_device(name, output.notify)) as device:
                    output.say("\n".join(_describe(name, device)))


def _describe(name: str, device: Device) -> Iterator[str]:
    try:
        hardware = device.look()
    except OpgoldError as error:
        yield from (f"{name}: not available", f"  {error}")
        return
    on_host = isinstance(device, Host)
    if on_host and name != "host":
        yield f"{name}: another name for host"
        return
    yield f"{name}: {hardware}"
    if not on_host:
        yield from (f"  {fact}" for fact in hardware.listed_facts())
    runtimes = [runtime for runtime in all_runtimes() if device.supports(runtime)]
    width = max((len(runtime.label) for runtime in runtimes), default=0)
    with ThreadPoolExecutor(_HOST_STARTS) as pool:
        states = pool.map(lambda runtime: _state(name, device, runtime), runtimes)
        yield from (f"  {runtime.label:<{width}}  {state}" for runtime, state in zip(runtimes, states, strict=True))


def _state(name: str, device: Device, runtime: Runtime) -> str:
    """Only what is installed beside opgold is started. Anything else might first be fetched, mended or built."""
    spec = runtime.spec
    if spec.devices and device.kind not in spec.devices:
        return "runs only on its own devices, below"
    if not environments.is_made(runtime):
        state = f"not installed yet: {spec.own_environment} gets an environment of its own on first use"
        return state + (spec.licence and f". {spec.licence}")
    if spec.own_environment:
        return f"{spec.own_environment}, in an environment of its own"
    if not isinstance(device, Host):
        return f"not tried: opgold doctor --device {quote(name)}"
    try:
        with closing(device.executor(runtime)) as executor:
            return executor.build().version
    except OpgoldError as error:
        return f"missing: {error}"
