"""Inputs for a decoder with optimum's names: a prompt on an empty cache, then one token at each step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from opgold.formats.generated_inputs import InputMaker, Sizes
from opgold.formats.ports import Port
from opgold.worker.job import Tensors

_TOKENS = ("input_ids", "decoder_input_ids", "inputs_embeds")
_PAST, _PRESENT = "past_key_values", "present"


def cache_inputs(inputs: Sequence[Port]) -> list[str]:
    """Without what it holds of an encoder's output, which stays the same at every step."""
    return [port.name for port in inputs if port.name.startswith(_PAST) and ".encoder." not in port.name]


@dataclass(frozen=True)
class Decoder:
    ports: dict[str, Port]
    feedback: dict[str, str]
    tokens: str
    past: str  # one of the inputs that hold the cache
    axis: int  # along which that grows

    @classmethod
    def of(cls, inputs: Sequence[Port], outputs: Sequence[Port]) -> "Decoder | None":
        """None for any other model, and for a cache of a fixed size."""
        ports, given = {port.name: port for port in inputs}, {port.name for port in outputs}
        pasts = cache_inputs(inputs)
        feedback = {name: name.replace(_PAST, _PRESENT, 1) for name in pasts}
        tokens = next((name for name in _TOKENS if name in ports and len(ports[name].shape or ()) > 1), None)
        if not (tokens and pasts and given.issuperset(feedback.values())):
            return None
        shape = ports[pasts[0]].shape or ()
        grows = len(shape) > 2 and isinstance(shape[-2], str)
        return cls(ports, feedback, tokens, pasts[0], len(shape) - 2) if grows else None

    def first_inputs(self, maker: InputMaker, given: Tensors, sizes: Sizes) -> Tensors:
        """Whatever the user has given or sized is left so."""
        derived = [name for name in self._derived(0, 0, 0) if name not in given and name not in sizes.shapes]
        free = [self._sized(port, given, sizes) for name, port in self.ports.items() if name not in derived]
        inputs = maker.complete(free, given)
        batch, length = inputs[self.tokens].shape[:2]
        inputs = self._derived(batch, inputs[self.past].shape[self.axis], length) | inputs
        return {name: inputs[name] for name in self.ports if name in inputs}

    def later_inputs(self, maker: InputMaker, first: Tensors, done: int) -> Tensors:
        """After `done` steps."""
        batch, prompt, *width = first[self.tokens].shape
        length = prompt if isinstance((self.ports[self.tokens].shape or ())[1], int) else 1
        past = first[self.past].shape[self.axis] + prompt + (done - 1) * length
        inputs = first | self._derived(batch, past, length)
        inputs[self.tokens] = maker.another(self.ports[self.tokens], (batch, length, *width), done)
        if self._mask in self._derived(0, 0, 0):  # the prompt's padding stays masked
            padding = first[self._mask][:, :past]
            inputs[self._mask][:, : padding.shape[1]] = padding
        return inputs

    @property
    def _mask(self) -> str:
        return "decoder_attention_mask" if self.tokens == "decoder_input_ids" else "attention_mask"

    def _sized(self, port: Port, given: Tensors, sizes: Sizes) -> Port:
        """The cache starts empty, and has the tokens' batch even if its axes have no names."""
        if port.name not in self.feedback and port.name != self.tokens:
            return port
        shape = [*(port.shape or ())]
        if shape[0] == "":
            shape[0] = "batch"
        asked = any(name in given or name in sizes.shapes for name in self.feedback)
        if port.name in self.feedback and not asked and shape[self.axis] not in sizes.dims:
            shape[self.axis] = 0
        return replace(port, shape=tuple(shape))

    def _derived(self, batch: int, past: int, length: int) -> Tensors:
        positions = np.arange(past, past + length)
        values = {
            self._mask: np.ones((batch, past + length)),
            "position_ids": np.tile(positions, (batch, 1)),
            "cache_position": positions,
            "use_cache_branch": np.array([past > 0]),
        }
        ports = {name: port for name, port in self.ports.items() if name in values}
        return {
            name: values[name].astype(port.dtype)
            for name, port in ports.items()
            if len(port.shape or ()) == values[name].ndim
        }
