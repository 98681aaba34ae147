"""What the user asked to run: devices, runtimes and an issue."""

from collections.abc import Callable, Sequence

from opgold.devices import find_device
from opgold.engine.core import Engine
from opgold.engine.results import Result
from opgold.suite.target import Runtime, Target, parse_version


class Selection:
    def __init__(self, devices: Sequence[str] = (), runtimes: Sequence[str] = (), issues: Sequence[str] = ()) -> None:
        self.devices = {name: find_device(name) for name in devices or ["host"]}
        self.runtimes = [Runtime.parse(text) for text in runtimes]
        self.issues = [_bare(issue) for issue in issues]

    def targets(self, runtimes_for: Callable[[list[Runtime], str | None], list[Runtime]]) -> list[Target]:
        targets = (
            Target(runtime.on_device_with(device.usual_runtime), name)
            for name, device in self.devices.items()
            for runtime in runtimes_for(self.runtimes, device.usual_runtime)
        )
        return [each for each in targets if self.devices[each.device].supports(each.runtime.runner)]

    def wants_issue(self, url: str | None) -> bool:
        return not self.issues or any(_is(url, each) for each in self.issues)

    def reach(self, engine: Engine) -> None:
        """Raise `Unavailable`, before any case runs, for a device or a release that was asked for and is not there."""
        for name in self.devices:
            engine.harness.connections.device(name)
        for name, device in self.devices.items():
            for runtime in dict.fromkeys([*self.runtimes, *(each.runner for each in self.runtimes)]):
                if (runtime.version or runtime.python) and device.supports(runtime.runner):
                    engine.connect(Target(runtime, name))

    def idle(self, results: Sequence[Result]) -> list[str]:
        """What was asked for and ran nothing. Any of these makes a run red."""
        ran = [result for result in results if result.ran]
        if not ran:
            return ["Nothing ran, so nothing was shown to be right."]
        used = {result.device for result in ran}
        lines = [f"Nothing ran on the device {name}." for name in self.devices if name not in used]
        urls = {result.issue for result in ran}
        lines += [
            f"Nothing ran for the issue {each}." for each in self.issues if not any(_is(url, each) for url in urls)
        ]
        builds = {(result.runtime, result.version) for result in ran}
        idle = [runtime for runtime in self.runtimes if not any(_answers(runtime, *build) for build in builds)]
        return lines + [f"Nothing ran on the runtime {runtime}." for runtime in idle]


def _answers(request: Runtime, label: str, version: str | None) -> bool:
    used = Runtime.parse(label)
    if used.spec.runs_on and not request.spec.runs_on:  # a model's converter may have been put before it
        used, version = used.runner, used.runner.version or version
    same_release = request.version is None or _release(request.version) == _release(version or "")
    same_route = request.chosen_variant in (None, used.variant) and request.runs_on in (None, used.runs_on)
    return used.name == request.name and same_route and same_release


def _release(text: str) -> object:
    version = parse_version(text)
    return version and parse_version(version.base_version)


def _is(url: str | None, issue: str) -> bool:
    return url is not None and f"/{_bare(url)}".endswith(f"/{issue}")


def _bare(issue: str) -> str:
    """A URL as people paste it, or a number with or without its #."""
    text = issue.strip().lstrip("#").partition("#")[0].partition("?")[0].rstrip("/").lower()
    return text.partition("://")[2] or text
