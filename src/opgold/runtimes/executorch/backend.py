"""ExecuTorch, which both lowers a PyTorch model and runs it.

`executorch:xnnpack` is misplaced if XNNPACK takes nothing; the bare name lowers alike and does not insist. To tell
whose a wrong result is, `executorch:edge` evaluates the Edge program in PyTorch. That is before delegation, so a fault
in lowering to XNNPACK counts as the runtime's. Load time and memory include the lowering. By default ExecuTorch does
not store the first value of a buffer that the module writes to, so one that is not zero is wrong.
"""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Callable
from importlib import import_module
from typing import Any, ClassVar

from opgold.formats.torch.calling import static_export
from opgold.runtimes.exporting import TorchBackend
from opgold.worker.backend import Context, Session, refusals
from opgold.worker.job import Job, Report, Tensors


def lower(program: Any, args: Any, kwargs: Any, xnnpack: bool) -> Any:
    """Scripts quote this."""
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    partitioners = [XnnpackPartitioner()] if xnnpack else None
    return to_edge_transform_and_lower(static_export(program, args, kwargs), partitioner=partitioners)


class ExecuTorchBackend(TorchBackend):
    packages: ClassVar[dict[str, str]] = {"executorch": "executorch"}

    def __init__(self, variant: str) -> None:
        super().__init__(variant)
        from executorch.runtime import Runtime

        import_module("executorch.backends.xnnpack.partition.xnnpack_partitioner")  # slow, and no part of a case's time
        gc.freeze()
        self.runtime = Runtime.get()

    def load(self, job: Job, context: Context) -> Session:
        from executorch.extension.pybindings.portable_lib import _unsafe_reset_threadpool

        context.stage("convert")
        program = self.program(job)
        program.check()
        with refusals():
            edge = lower(program.model, *program.call, xnnpack=self.variant in ("", "xnnpack"))
        exported = edge.exported_program()
        keeps_state = bool(exported.graph_signature.buffers_to_mutate)
        returned = exported.graph_signature.output_specs
        count = sum(each.kind.name == "USER_OUTPUT" for each in returned)
        names = program.inputs, program.names_for(count)
        if self.variant == "edge":
            module = exported.module()
            return ExecuTorchSession(lambda tensors: module(*tensors), *names, keeps_state)
        placement = _placement(exported.graph_module, self.variant)
        with refusals():
            serialised = edge.to_executorch().buffer
            context.stage("load")
            _unsafe_reset_threadpool(job.threads or _usual_threads())
            loaded = self.runtime.load_program(serialised)
            method = loaded.load_method("forward")
        # A method reads its program's bytes, but does not keep them alive.
        return ExecuTorchSession(lambda tensors, _=loaded: method.execute(tensors), *names, keeps_state, placement)


class ExecuTorchSession(Session):
    def __init__(
        self, execute: Any, inputs: list[str], outputs: list[str], keeps_state: bool, placement: Any = None
    ) -> None:
        self._execute, self._inputs, self._outputs = execute, inputs, outputs
        self.keeps_state, self._placement = keeps_state, placement

    def bind(self, inputs: Tensors) -> Callable[[], Any]:
        from opgold.formats.torch.program import to_torch

        tensors = [to_torch(inputs[name]) for name in self._inputs]
        return lambda: self._execute(tensors)

    def run(self, inputs: Tensors) -> Tensors:
        from opgold.formats.torch.program import tensors_in, to_numpy

        execute = self.bind(inputs)
        with refusals():
            results = tensors_in(execute())
        # The inputs that a program writes to are returned first.
        return dict(zip(self._outputs, map(to_numpy, results[-len(self._outputs) :])))

    def describe(self, report: Report) -> None:
        report.placement = self._placement


def _usual_threads() -> int:
    import torch

    return int(torch.get_num_threads())


def _placement(graph_module: Any, variant: str) -> dict[str, Any]:
    from executorch.devtools.backend_debug import get_delegation_info

    info = get_delegation_info(graph_module)
    counts = {name: each for name, each in info.delegation_by_operator.items() if name != "getitem"}  # no kernel
    shares = {
        "XNNPACK": +Counter({name: each.delegated for name, each in counts.items()}),
        "portable": +Counter({name: each.non_delegated for name, each in counts.items()}),
    }
    partitions = {"XNNPACK": info.num_delegated_subgraphs, "portable": None}
    providers = {
        name: {"nodes": sum(operators.values()), "partitions": partitions[name], "operators": dict(operators)}
        for name, operators in shares.items()
        if operators
    }
    return {"accelerator": "XNNPACK" if variant == "xnnpack" else None, "reasons": [], "providers": providers}
