"""The golden of a module that its caller has made. Workers get only its export, which might itself be at fault."""

from opgold.formats.torch.model import Torch
from opgold.golden.eager import answers
from opgold.golden.reference import Golden
from opgold.worker.job import Tensors


def eager_golden(model: object, inputs: Tensors) -> Golden | None:
    """None for any other model."""
    if not isinstance(model, Torch) or model.module is None:
        return None
    from opgold.golden.eager.backend import evaluate  # whoever has a module has loaded PyTorch

    return answers.golden(evaluate(model.program(inputs)))
