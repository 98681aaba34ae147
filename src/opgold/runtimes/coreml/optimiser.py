"""How `opgold blame` turns off the graph passes of coremltools."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from opgold.formats.mil.options import Options
from opgold.spec import Optimiser, Passes


class CoreMlOptimiser(Optimiser):
    def passes(self, log: str, listed: Sequence[str]) -> Passes:
        return Passes(listed, likely=[name for name in listed if "fuse" in name])

    def without(self, names: Sequence[str], options: Mapping[str, Any]) -> dict[str, Any]:
        return {**options, "remove_passes": [*Options.of(options).removed, *names]}

    def workaround(self, names: Sequence[str]) -> str:
        return (
            f"pipeline = ct.PassPipeline.DEFAULT; pipeline.remove_passes({list(names)}); "
            "ct.convert(..., pass_pipeline=pipeline)"
        )
