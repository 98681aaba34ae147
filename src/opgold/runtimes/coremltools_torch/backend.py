"""coremltools' front end for PyTorch. It needs no Mac, since nothing is compiled."""

from __future__ import annotations

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from opgold.errors import unknown_name
from opgold.formats.mil.options import Options
from opgold.formats.torch.calling import static_export
from opgold.runtimes.coreml.package import all_passes, restart_block_names
from opgold.runtimes.exporting import Exporter
from opgold.worker.backend import Context
from opgold.worker.job import Artifact, Job

if TYPE_CHECKING:
    from opgold.formats.torch.program import Program


class CoreMlExporter(Exporter):
    makes = "mlpackage"
    packages: ClassVar[dict[str, str]] = {"coremltools": "coremltools"}

    def action_list_passes(self, context: Context) -> list[str]:
        return all_passes()

    def convert(self, job: Job, context: Context) -> tuple[Artifact, str | None]:
        options = Options.of(job.options)
        for name in {*(options.pass_pipeline or ()), *options.removed}.difference(all_passes()):
            raise unknown_name("pass of coremltools", name, all_passes())
        restart_block_names()
        return super().convert(job, context)

    @classmethod
    def arguments(cls, job: Job) -> dict[str, Any]:
        options = Options.of(job.options)
        chosen = {**asdict(options), "remove_passes": options.removed}
        return {name: value for name, value in chosen.items() if name != "compute_units"}

    @staticmethod
    def export(program: Any, args: Any, kwargs: Any, inputs: Any, outputs: Any, target: str, **options: Any) -> None:
        import coremltools as ct
        import numpy as np

        exported = static_export(program, args, kwargs, distinct=True).run_decompositions({})
        values = {node.name: node.meta.get("val") for node in exported.graph.nodes}

        def declared(names: Any, nodes: Any, shaped: bool) -> Any:
            # Unless it is told, coremltools gives a float16 program float16 inputs and outputs.
            if ct.__version__ == "8.0":  # which cannot be told
                return None
            return [
                ct.TensorType(
                    name=name,
                    shape=(tuple(values[node].shape) or (1,)) if shaped else None,
                    dtype=np.float32 if values[node].is_floating_point() else np.int32,
                )
                for name, node in zip(names, nodes)
            ] or None

        pipeline = ct.PassPipeline.DEFAULT if options["pass_pipeline"] is None else ct.PassPipeline.EMPTY
        for name in options["pass_pipeline"] or ():
            pipeline.append_pass(name)
        pipeline.remove_passes(options["remove_passes"])
        ct.convert(
            exported,
            inputs=declared(inputs, exported.graph_signature.user_inputs, True),
            outputs=declared(outputs, exported.graph_signature.user_outputs, False),
            minimum_deployment_target=ct.target[options["minimum_deployment_target"]],
            compute_precision=ct.precision[options["compute_precision"].upper()],
            pass_pipeline=pipeline,
            skip_model_load=True,
        ).save(target)

    def product(self, target: Path, program: Program) -> Artifact:
        """A folder travels as an archive. Core ML has no scalars or int64 at its edges, so `ends` says what was."""
        archive = Path(shutil.make_archive(str(target), "zip", target))
        ends = [
            [[name, str(each.dtype).removeprefix("torch."), list(each.shape)] for name, each in side.items()]
            for side in ({name: program.tensors[name] for name in program.inputs}, program.outputs)
        ]
        return Artifact(self.makes, archive.read_bytes(), meta={"ends": ends})
