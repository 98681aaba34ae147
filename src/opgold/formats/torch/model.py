"""A PyTorch module as a case's model."""

import io
import json
import os
import sys
from pathlib import Path
from typing import Any

from opgold.errors import BadInput
from opgold.formats.source_text import source_of
from opgold.formats.torch.calling import static_export
from opgold.worker.job import Artifact, Tensors

_WANTED = 'Torch takes a function that returns a module, "FILE.py:NAME" of such a function, or a module.'


class Torch:
    """A function that returns a module, with its arguments, or "FILE.py:NAME" of one, or the module itself.

    The function runs in a worker, after `torch.manual_seed(0)`, so PyTorch need not be installed beside opgold.

    It does its own imports, is called afresh for each run with numpy's and Python's generators seeded too, and its
    module is put in `eval()` mode. A file may also hold classes, and import what lies beside it.

    Inputs have the names of `forward`'s parameters, or else are passed in order. Outputs are `output_0`, `output_1` and
    so on, or the keys of a returned dict of tensors, unless one of those is an input's name.

    The golden is eager PyTorch with every operator in float64. What PyTorch gives in the module's own types is always
    allowed. A module that draws random numbers, differs each time it is made, or whose answer hangs on its float type,
    is unchecked. A module that you pass yourself is copied, exported and evaluated in your process, so a fault of
    `torch.export` counts as the converter's.
    """

    def __init__(self, make: Any, /, **arguments: Any) -> None:
        self.module = make if is_module(make) else None
        self.format = "torch" if self.module is None else "pt2"
        if isinstance(make, str):  # a relative path starts from the folder of the file that names it
            caller = Path(sys._getframe(1).f_globals.get("__file__", "any"))
            make = str(caller.absolute().parent / os.path.expanduser(make))
        elif not callable(make) or (arguments and self.module is not None):
            raise BadInput(_WANTED)
        try:
            plain = json.loads(json.dumps(arguments))
        except (TypeError, ValueError):
            raise BadInput("The arguments of Torch go to another process. Give numbers, text and lists.") from None
        self._make, self._arguments = make, plain

    def build(self, inputs: Tensors) -> Artifact:
        if not inputs or not all(hasattr(each, "dtype") for each in inputs.values()):
            raise BadInput('A module does not declare its inputs. Give each as a tensor, as in inputs={"x": array}.')
        if self.module is not None:
            return self._exported(inputs)
        recipe = {**source_of(self._make, _WANTED), "arguments": self._arguments}
        dtypes = {name: each.dtype.name for name, each in inputs.items()}
        return Artifact("torch", json.dumps(recipe).encode(), meta={"dtypes": dtypes})

    def program(self, inputs: Tensors) -> Any:
        """For a module in the caller's hands, who has therefore loaded PyTorch. It is left as it is."""
        from opgold.formats.torch.program import Program, copied, to_torch

        return Program(copied(self.module).cpu().eval(), {name: to_torch(each) for name, each in inputs.items()})

    def _exported(self, inputs: Tensors) -> Artifact:
        """Its class may exist in no other process."""
        program, file = self.program(inputs), io.BytesIO()
        outputs = [*program.outputs]
        try:
            sys.modules["torch"].export.save(static_export(program.model, *program.call), file)
        except Exception as error:
            raise BadInput(
                f"torch.export cannot take the module to a worker: {str(error).strip().partition(chr(10))[0]} "
                "To put that refusal under test, give Torch a function that makes the module."
            ) from error
        return Artifact("pt2", file.getvalue(), meta={"inputs": program.inputs, "outputs": outputs})


def is_module(given: object) -> bool:
    """Without importing PyTorch."""
    return any(
        (kind.__module__, kind.__name__) == ("torch.nn.modules.module", "Module") for kind in type(given).__mro__
    )
