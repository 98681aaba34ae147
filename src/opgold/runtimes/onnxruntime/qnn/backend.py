"""ONNX Runtime with the QNN plugin, which on x86-64 compiles for a chip's NPU and then simulates it."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.runtimes.onnxruntime.backend import OrtBackend, OrtSession
from opgold.runtimes.onnxruntime.settings import CPU, Provider, release_of
from opgold.worker.backend import Context, Missing
from opgold.worker.job import Job, Report


class QnnPlugin:
    """Attaches the provider for the chip that `aim` last named."""

    def __init__(self, ort: Any) -> None:
        import onnxruntime_qnn as plugin

        self.version = str(plugin.__version__)
        if release_of(self.version) < (2, 4):
            raise Missing("onnxruntime-qnn tells which chip it compiled for only from 2.4.0. Use that or a later one.")
        try:
            ort.register_execution_provider_library(plugin.get_ep_name(), plugin.get_library_path())
        except Exception as error:
            raise Missing(f"onnxruntime {ort.__version__} cannot load onnxruntime-qnn: {error}") from error
        self.devices = [device for device in ort.get_ep_devices() if device.ep_name == plugin.get_ep_name()][:1]
        self.library = plugin.get_qnn_htp_path()
        self.facts = {"onnxruntime": ort.__version__, "qnn_sdk": plugin.build_and_package_info.qnn_version}

    def aim(self, soc_model: int, folder: Path) -> Path:
        """Returns the file to which the next session writes its trace."""
        self.options = {
            "backend_path": self.library,
            "soc_model": str(soc_model),
            "enable_framework_op_trace": "1",
            "framework_op_trace_dir": str(folder),
        }
        return folder / "qnn_op_trace.json"

    def attach(self, provider: Provider, session_options: Any) -> list[Any] | None:
        if taken := sorted(provider.options.keys() & {*self.options, "backend_type", "htp_arch"}):
            raise BadInput(f"The htp device decides {' and '.join(taken)}. Leave that out of provider_options.")
        session_options.add_provider_for_devices(self.devices, {**provider.options, **self.options})
        return None


class QnnSession(OrtSession):
    def __init__(self, loaded: OrtSession, soc_model: int, trace: Path) -> None:
        vars(self).update(vars(loaded))
        self.soc_model, self.trace = soc_model, trace

    def describe(self, report: Report) -> None:
        """The raw evidence that `annotate` reads."""
        super().describe(report)
        trace = _read(self.trace)
        report.details["qnn"] = {
            "asked": self.soc_model,
            "used": _soc_model(trace),
            "declined": [[each["node_name"], each["op_type"], each["reason"]] for each in trace["unsupported_nodes"]],
            "on_cpu": [
                [node.name, node.op_type]
                for subgraph in self.session.get_provider_graph_assignment_info()
                if subgraph.ep_name == CPU
                for node in subgraph.get_nodes()
            ],
        }


class QnnBackend(OrtBackend):
    source: QnnPlugin

    def find_source(self) -> QnnPlugin:
        return QnnPlugin(self.ort)

    def version(self) -> str:
        return self.source.version

    def load(self, job: Job, context: Context) -> QnnSession:
        soc_model = job.options["soc_model"]  # which the device adds
        trace = self.source.aim(soc_model, context.scratch())
        return QnnSession(super().load(job, context), soc_model, trace)

    def action_try_chip(self, context: Context, soc_model: int) -> int | None:
        """The chip that it compiles for when asked for this one. For one it lacks, it would quietly use the CPU."""
        from onnxruntime.datasets import get_example

        trace, options = self.source.aim(soc_model, context.scratch()), self.ort.SessionOptions()
        self.source.attach(Provider("", ""), options)
        self.new_session(get_example("sigmoid.onnx"), options)
        return _soc_model(_read(trace))


def _read(trace: Path) -> Any:
    """There is none if the compiler did not start, or was offered no node."""
    return json.loads(trace.read_text(errors="replace")) if trace.exists() else {"unsupported_nodes": []}


def _soc_model(trace: Any) -> int | None:
    number: int | None = trace.get("soc_traces", [trace])[0].get("compilation_target", {}).get("soc_model")
    return number
