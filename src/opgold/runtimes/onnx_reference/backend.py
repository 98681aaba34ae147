"""onnx's own reference evaluator, exactly as its release ships it."""

from __future__ import annotations

from typing import Any

import numpy as np

from opgold.formats.onnx.loading import load_model
from opgold.worker.backend import Backend, Context, Missing, Session, refusals
from opgold.worker.job import Job, Tensors


class ReferenceSession(Session):
    def __init__(self, evaluator: Any) -> None:
        self.evaluator = evaluator

    def run(self, inputs: Tensors) -> Tensors:
        try:
            with refusals():
                outputs = self.evaluator.run(None, inputs)
        except ImportError as error:
            if "pillow" not in str(error).lower():  # ImageDecoder's optional dependency
                raise
            raise Missing(str(error)) from error
        arrays = [np.asarray(value) if isinstance(value, np.generic) else value for value in outputs]
        return dict(zip(self.evaluator.output_names, arrays))


class ReferenceBackend(Backend):
    def __init__(self, variant: str) -> None:
        from onnx.reference import ReferenceEvaluator

        super().__init__(variant)
        self.evaluator = ReferenceEvaluator

    def load(self, job: Job, context: Context) -> Session:
        model = load_model(job.model)
        with refusals():
            return ReferenceSession(self.evaluator(model))
