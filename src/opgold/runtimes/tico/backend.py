"""tico, Samsung's converter from PyTorch to Circle."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from opgold.formats.torch.calling import static_export
from opgold.runtimes.exporting import Exporter
from opgold.worker.job import Artifact
from opgold.worker.options import Kinds

if TYPE_CHECKING:
    from opgold.formats.torch.program import Program

_SWITCHES = (
    *("circle_optimize", "convert_expand_to_slice_cat", "convert_lhs_const_mm_to_fc", "convert_rhs_const_mm_to_fc"),
    *("convert_single_batch_lhs_const_bmm_to_fc", "eliminate_rank_round_trip", "legalize_causal_mask_value"),
)


class CircleExporter(Exporter):
    makes = "circle"
    packages: ClassVar[dict[str, str]] = {"tico": "tico"}
    options: ClassVar[Kinds] = dict.fromkeys(_SWITCHES, bool)

    @staticmethod
    def export(program: Any, args: Any, kwargs: Any, inputs: Any, outputs: Any, target: str, **options: Any) -> None:
        import tico

        config = tico.CompileConfigV1(**options)
        tico.convert_from_exported_program(static_export(program, args, kwargs), config).save(target)

    def product(self, target: Path, program: Program) -> Artifact:
        names = {"input": program.inputs, "output": [*program.outputs]}
        return Artifact(self.makes, target.read_bytes(), meta={"port_names": names})
