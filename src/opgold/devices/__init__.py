"""The places where a runtime can run, one `*_device.py` file for each family."""

from opgold.devices.base import Device, Notify
from opgold.errors import BadInput
from opgold.registry import Registry
from opgold.spec import all_specs
from opgold.suite.target import Runtime


def _fault(name: str, found: object) -> str | None:
    if not (isinstance(found, type) and issubclass(found, Device)):
        return "is no subclass of opgold.extend.Device"
    return f"lacks {', '.join(sorted(found.__abstractmethods__))}" if found.__abstractmethods__ else None


DEVICES: Registry[type[Device]] = Registry("device", _fault)


def device_classes() -> dict[str, type[Device]]:
    """Every usable kind, with the host first."""
    return {"host": DEVICES.get("host"), **DEVICES.usable()}


def all_runtimes() -> list[Runtime]:
    """Every variant of every runtime and converter, for a device to say which it supports."""
    return [
        Runtime(spec.name, variant or None)
        for spec in all_specs()
        for variant in dict.fromkeys((spec.default_variant, *spec.variants))
    ]


def find_device(name: str, notify: Notify = lambda _: None) -> Device:
    """The device for `KIND[:SERIAL]`, not yet connected."""
    kind, colon, serial = name.partition(":")
    device = DEVICES.get(kind)
    if colon and not serial:
        raise BadInput(f"The device {name!r} lacks a serial after its colon. `opgold devices` lists them.")
    return device(kind, serial or None, notify)
