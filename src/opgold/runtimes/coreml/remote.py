"""Core ML on an iPad or iPhone, through coremltools' remote client and Apple's ModelRunner app.

The host builds, installs and launches the app. Compiling, the protocol and the compute plan are coremltools' own.

Its code for finding the device, building and copying is not used: that hides a device whose tunnel sleeps, drops
Xcode's errors, passes paths to a shell unquoted, and gives up on a reply after 20 polls.

ModelRunner cannot delete requests, and would answer them again at its next start, so they are blanked first. Its errors
share one code with Core ML's: one that names the app or quotes a file is an error, and the rest are refusals.
"""

from __future__ import annotations

import asyncio
import os
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from opgold.runtimes.coreml import native
from opgold.runtimes.coreml.backend import CoreMlBackend
from opgold.runtimes.coreml.devicectl import Container, DevicectlFailed, is_running
from opgold.runtimes.coreml.package import Package
from opgold.runtimes.coreml.plan import placement_of
from opgold.worker.backend import Context, Missing, Refused, Session
from opgold.worker.job import Job, Report, Tensors

_FIRST_IOS_WITH_PLAN = (17, 4)
_MODEL_SERVICE_ERROR = -32001
# ModelRunner gives its own troubles the same code as Core ML's errors, and passes on only their description.
_APPS_OWN_ERRORS = re.compile(
    r"^(Malformed request|Missing resource|Invalid resource|Unsupported request|Unsupported model):"
    r"|\bModelRunner\.|^The data couldn.t be |No space left on device"
    r"|[“„«「].+[”“»」]"  # in every language, Foundation's errors about a file quote its name
)
_POLL_SECONDS = 0.05
_POLLS_BETWEEN_CHECKS = 4


@dataclass(frozen=True)
class RunningApp:
    """What the client takes as a device's `session`.

    Its own passes paths to a shell unquoted, never notices that the app has died, and gives up on a reply after 20
    polls, which a large model's first load can outlast. This one waits for as long as the job's time limit allows.
    """

    container: Container
    process: int
    working_directory: Path
    is_alive = True  # a death is raised where it is found

    def send_file_to_app(self, source_path: Path, destination: str) -> None:
        self.container.put(source_path, destination)

    def receive_file_from_app(self, destination_path: Path, source: str) -> Path:
        while True:
            for _ in range(_POLLS_BETWEEN_CHECKS):
                if self.container.get(source, destination_path):
                    return destination_path
                time.sleep(_POLL_SECONDS)
            if not is_running(self.container.device, self.process):
                raise DevicectlFailed("ModelRunner is no longer running")


class RemoteBackend(CoreMlBackend):
    def __init__(self, variant: str) -> None:
        os.environ["TQDM_DISABLE"] = "1"  # the client draws two progress bars for each message
        super().__init__(variant)
        try:
            from coremltools.models.ml_program.experimental import async_wrapper, remote_device
        except ImportError:
            raise Missing(f"coremltools {self.version()} cannot reach a device. Use 8.3 or later.") from None
        self._wrapper, self._client = async_wrapper.MLModelAsyncWrapper, remote_device
        self._loop = asyncio.new_event_loop()
        self._target: dict[str, Any] = {}

    def action_model_runner(self, context: Context) -> str:
        """The folder of the app's sources."""
        folder = Path(self.ct.__file__).with_name("modelrunner")
        if not folder.is_dir():
            raise Missing("This coremltools lacks its ModelRunner app. Install its wheel for macOS, not its source.")
        return str(folder)

    def action_attach(self, context: Context, **target: Any) -> None:
        """Name the device and the running app for the jobs that follow."""
        self._target = target

    def load(self, job: Job, context: Context) -> Session:
        options, ios = self.options_of(job), tuple(self._target["ios"])
        native.check_macos(options)  # the model is compiled on the Mac
        target = options.minimum_deployment_target
        if ios < (int(target.removeprefix("iOS")),):
            raise Missing(f"The model is for {target}, and the device has iOS {ios[0]}. Update the device.")
        package = self.convert_to_package(job.model, options, context)
        context.stage("load")
        units = self.ct.ComputeUnit[options.compute_units]
        model = self._wrapper.from_spec_or_path(
            str(package.path), "", units, device=self._device(context), **package.function_choice
        )
        has_plan = ios >= _FIRST_IOS_WITH_PLAN and native.macos_version() >= native.FIRST_MACOS_WITH_PLAN
        return RemoteSession(package, model, self._loop, has_plan)

    def _device(self, context: Context) -> Any:
        """The client's own discovery hides a device whose tunnel sleeps, and reads only devicectl's old layout."""
        target, client = self._target, self._client
        return client.Device(
            name=target["name"],
            type=client.DeviceType(target["kind"]),
            identifier=target["identifier"],
            udid=target["udid"],
            os_version=".".join(map(str, target["ios"])),
            os_build_number="",
            developer_mode_state="enabled",
            state=client.DeviceState.CONNECTED,
            session=RunningApp(Container(target["identifier"], target["bundle"]), target["process"], context.scratch()),
        )


class RemoteSession(Session):
    def __init__(self, package: Package, model: Any, loop: asyncio.AbstractEventLoop, has_plan: bool) -> None:
        self.package, self.model, self._loop, self._has_plan = package, model, loop, has_plan
        self._ask(model.load())

    def run(self, inputs: Tensors) -> Tensors:
        return self.package.outputs(self._ask(self.model.predict(self._features(inputs))))

    def bind(self, inputs: Tensors) -> Callable[[], object]:
        features = self._features(inputs)

        def infer() -> float:
            self._ask(self.model.predict(features))
            return float(self.model.last_predict_duration_in_nano_seconds / 1e9)

        return infer

    def describe(self, report: Report) -> None:
        self.package.describe(report)
        # The device's own clock replaces the worker's measures, which are of the cable and the Mac.
        report.measures = {
            "load_s": self.model.load_duration_in_nano_seconds / 1e9,
            "first_run_s": self.model.last_predict_duration_in_nano_seconds / 1e9,
        }
        units = report.details["compute_units"] = self.package.options.compute_units
        try:
            if self.package.function_name != "main":
                raise Missing("opgold reads the compute plan only of a function called main.")
            if not self._has_plan:
                raise Missing("The compute plan needs iOS 17.4 and macOS 14.4.")
            report.placement = placement_of(self._ask(self.model.retrieve_compute_plan()), units)
        except (Missing, Refused) as error:
            report.details["no_compute_plan"] = str(error)

    def close(self) -> None:
        with suppress(DevicectlFailed, Refused):  # the job has its answer, and the next one finds what is wrong
            self._ask(self.model.unload())
        self.model.cleanup()

    def _features(self, inputs: Tensors) -> Tensors:
        features = self.package.features(inputs)
        if not any(value.size for value in features.values()):
            raise Missing("ModelRunner cannot take inputs that are all empty. Run this case on the Mac.")
        if self.package.images:
            raise Missing("ModelRunner takes no images. Run this model on the Mac, or convert it with a TensorType.")
        return features

    def _ask(self, request: Awaitable[Any]) -> Any:
        """Only Apple's compiler and Core ML can refuse. Any other failure is the connection's or the harness's."""
        try:
            return self._loop.run_until_complete(request)
        except RuntimeError as error:
            raise Refused(str(error)) from error
        except Exception as error:
            message = str(getattr(error, "message", ""))
            if getattr(error, "error_code", None) == _MODEL_SERVICE_ERROR and not _APPS_OWN_ERRORS.search(message):
                raise Refused(message) from error
            raise
