"""The chips that Qualcomm's compiler is asked to target."""

from __future__ import annotations

from typing import NamedTuple


class Chip(NamedTuple):
    name: str
    soc_model: int  # QNN's number for it. Given a name, the plugin may only warn, and use its default chip.
    float16: bool  # whether it takes float models, which it computes in float16


CHIPS = {
    f"htp-{chip.name.lower()}": chip
    for chip in (
        Chip("SM7325", 35, float16=False),
        Chip("SM8450", 36, float16=True),
        Chip("SM8550", 43, float16=True),
        Chip("SM8650", 57, float16=True),
        Chip("SM8750", 69, float16=True),
        Chip("SM8850", 87, float16=True),
    )
}
