"""ONNX Runtime, through its Python package."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import Any

from opgold.runtimes.onnxruntime.binding import Binding
from opgold.runtimes.onnxruntime.optimiser import names_in_library
from opgold.runtimes.onnxruntime.placement import providers_in_order
from opgold.runtimes.onnxruntime.providers import Source, find_provider
from opgold.runtimes.onnxruntime.settings import (
    CPU,
    ERROR,
    VERBOSE,
    WARNING,
    Settings,
    lacks_new_kernel,
    session_settings,
)
from opgold.runtimes.onnxruntime.tensors import prepare_call
from opgold.worker.backend import Backend, Context, Missing, Refused, Session, refusals
from opgold.worker.job import Job, Report, Tensors


class OrtSession(Session):
    resizes = gives_away_outputs = True

    def __init__(self, ort: Any, session: Any, settings: Settings, job: Job) -> None:
        self.ort, self.session, self.settings = ort, session, settings
        self.run_options = ort.RunOptions()
        # A session that was loaded verbosely, to learn its placement, must not log while it is timed.
        self.run_options.log_severity_level = VERBOSE if job.options.get("verbose") else WARNING
        self.binding = Binding(ort, session, self.run_options, job.column_major) if settings.io_binding else None
        self.profile: str | None = None

    def run(self, inputs: Tensors) -> Tensors:
        if self.binding:
            self.binding.prepare(inputs)()
            outputs = self.binding.results()
        else:
            call = prepare_call(self.ort, self.session, inputs, self.run_options)
            outputs = call.read(call.infer())
        if self.settings.needs_profile and self.profile is None:  # of one run, or its hand-overs would add up
            self.profile = self.session.end_profiling()
        return outputs

    def bind(self, inputs: Tensors) -> Callable[[], Any]:
        if self.settings.needs_profile:
            self.session.end_profiling()
        if self.binding:
            return self.binding.prepare(inputs)
        return prepare_call(self.ort, self.session, inputs, self.run_options).infer

    def describe(self, report: Report) -> None:
        """The raw evidence that `annotate` reads."""
        if self.settings.record_assignment:
            report.details["assignment"] = [
                {
                    "provider": subgraph.ep_name,
                    "operators": [node.op_type for node in subgraph.get_nodes()],
                    "names": [node.name for node in subgraph.get_nodes()],
                }
                for subgraph in self.session.get_provider_graph_assignment_info()
            ]
        if self.profile:
            profile = Path(self.profile).read_text(errors="replace")
            report.details["execution"] = providers_in_order(profile)


class OrtBackend(Backend):
    def __init__(self, variant: str) -> None:
        import onnxruntime

        class StrictSession(onnxruntime.InferenceSession):  # type: ignore[misc]
            # Or the binding retries a failed load or run on the CPU, without the disabled optimisers, and returns
            # that result. `disable_fallback` comes too late for the load.
            _enable_fallback = property(lambda self: False, lambda self, value: None)

        super().__init__(variant)
        self.ort, self.new_session = onnxruntime, StrictSession
        self.source = self.find_source()

    def find_source(self) -> Source:
        return find_provider(self.ort, self.variant)

    def version(self) -> str:
        return str(self.ort.__version__)

    def facts(self) -> dict[str, Any]:
        return self.source.facts

    def load(self, job: Job, context: Context) -> OrtSession:
        settings = session_settings(self.variant, job.options, self.ort.__version__, job.threads)
        options = self.session_options(settings, job.threads, context)
        self.ort.set_default_logger_severity(settings.log_severity)
        try:
            with refusals():
                session = self.new_session(
                    job.model.path or job.model.data,
                    options,
                    providers=self.source.attach(settings.provider, options) if settings.provider else [CPU],
                    disabled_optimizers=set(settings.disabled_optimizers),
                )
        except Refused as refusal:
            refusal.predates = lacks_new_kernel(str(refusal), self.ort.__version__)
            raise
        finally:
            self.ort.set_default_logger_severity(WARNING)
        if settings.provider and settings.provider.name not in session.get_providers():
            raise Missing(f"onnxruntime lists {settings.provider.name} but did not start it. Its log says why.")
        return OrtSession(self.ort, session, settings, job)

    def action_list_passes(self, context: Context) -> list[str]:
        return names_in_library(Path(self.ort.__file__).parent)

    def action_operator_lists(self, context: Context) -> dict[str, str]:
        folder = Path(self.ort.__file__).parent / "tools" / "mobile_helpers"
        return {path.name: path.read_text(encoding="utf-8") for path in folder.glob("*_ops.md")}

    def action_save_graph(
        self, context: Context, source: str, target: str, optimise: bool, options: dict[str, Any]
    ) -> None:
        """With `optimise`, after the passes that come before any provider is asked. Large weights go beside it."""
        settings = session_settings("" if optimise else "unoptimised", options, self.ort.__version__)
        saving = self.session_options(settings, 1, context)
        saving.log_severity_level = ERROR
        saving.optimized_model_filepath = target
        if optimise:
            saving.graph_optimization_level = self.ort.GraphOptimizationLevel.ORT_ENABLE_BASIC
        saving.add_session_config_entry("session.disable_prepacking", "1")
        outside = "session.optimized_model_external_initializers"
        saving.add_session_config_entry(f"{outside}_file_name", f"{Path(target).name}.data")
        saving.add_session_config_entry(f"{outside}_min_size_in_bytes", str(64 << 10))
        with refusals():
            self.new_session(source, saving, providers=[CPU], disabled_optimizers=set(settings.disabled_optimizers))

    def session_options(self, settings: Settings, threads: int, context: Context) -> Any:
        options = self.ort.SessionOptions()
        options.intra_op_num_threads = threads
        options.log_severity_level = settings.log_severity
        if not settings.optimise:
            options.graph_optimization_level = self.ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        for name, number in settings.session_options.items():
            setattr(options, name, type(getattr(options, name))(number))
        for key, value in settings.config.items():
            options.add_session_config_entry(key, value)
        if settings.needs_profile:
            options.enable_profiling = True
            options.profile_file_prefix = str(context.scratch() / "profile")
        return options
