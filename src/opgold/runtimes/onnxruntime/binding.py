"""I/O binding, as apps use it to save copies: each input is bound once, and then updated in place."""

from __future__ import annotations

from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from opgold.worker.backend import Missing, refusals
from opgold.worker.job import Tensors

_NUMBERS = ("float", "float16", "double", "bool", *(f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)))


class Binding:
    def __init__(self, ort: Any, session: Any, run_options: Any, column_major: Collection[str]) -> None:
        for port in (*session.get_inputs(), *session.get_outputs()):
            if port.type not in (f"tensor({name})" for name in _NUMBERS):
                raise Missing(f"io_binding takes only numpy's own numbers, and {port.name!r} is a {port.type}.")
        self._ort, self._session, self._run_options, self._column_major = ort, session, run_options, column_major
        self._binding = session.io_binding()
        self._outputs = [port.name for port in session.get_outputs()]
        self._values: dict[str, Any] = {}

    def prepare(self, inputs: Tensors) -> Callable[[], None]:
        """Returns the call that runs the model."""
        with refusals():
            if self._values.keys() != inputs.keys():
                self._binding.clear_binding_inputs()
                self._values = {}
            for name, array in inputs.items():
                if name not in self._values or tuple(self._values[name].shape()) != array.shape:
                    self._values[name] = self._ort.OrtValue.ortvalue_from_numpy(np.zeros(array.shape, array.dtype))
                    self._binding.bind_ortvalue_input(name, self._values[name])
                if array.size:
                    self._values[name].update_inplace(np.asfortranarray(array) if name in self._column_major else array)
            for name in self._outputs:  # afresh, or each would have to keep the last run's shape
                self._binding.bind_output(name)
        return self._infer

    def results(self) -> Tensors:
        with refusals():
            return dict(zip(self._outputs, map(np.array, self._binding.copy_outputs_to_cpu())))

    def _infer(self) -> None:
        with refusals():
            self._session.run_with_iobinding(self._binding, self._run_options)
