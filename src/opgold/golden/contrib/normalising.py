"""Layer normalisations, with the sums that feed them."""

from typing import Any

import numpy as np

from opgold.golden.contrib.body import Body

_EPSILON = 1e-12


def simplified(body: Body) -> list[str]:
    return [body.add("RMSNormalization", *body.inputs(2), **body.attributes("axis", "epsilon", "stash_type"))]


def skip(body: Body) -> list[str | None]:
    """The CPU never writes the two statistics, which are for training."""
    x, residual, gamma, beta, bias = body.inputs(5)
    total = body.plus(x, residual, bias)
    return [_normalised(body, "LayerNormalization", total, gamma, beta), None, None, total]


def skip_simplified(body: Body) -> list[str | None]:
    x, residual, gamma, bias = body.inputs(4)
    total = body.plus(x, residual, bias)
    return [_normalised(body, "RMSNormalization", total, gamma), None, None, total]


def embedding(body: Body) -> list[Any]:
    words, segments, *tables, gamma, beta, mask, positions = body.inputs(9)
    indices = _indices(body, words, positions, segments)
    total = body.plus(*(body.add("Gather", *each) for each in zip(tables, indices, strict=True) if each[0]))
    return [_normalised(body, "LayerNormalization", total, gamma, beta), _lengths(body, words, mask), total]


def quantised_embedding(body: Body) -> list[Any]:
    names = body.inputs(18)
    (words, segments), stored, mask = names[:2], names[2:7], names[7]
    for at, indices in enumerate(_indices(body, words, "", segments)):
        stored[at] = stored[at] and body.add("Gather", stored[at], indices)
    quantised = zip(stored, names[8:13], names[13:], strict=True)
    *terms, gamma, beta = (each[0] and body.add("DequantizeLinear", *each) for each in quantised)
    return [_normalised(body, "LayerNormalization", body.plus(*terms), gamma, beta), _lengths(body, words, mask)]


def _indices(body: Body, words: str, positions: str, segments: str) -> list[Any]:
    return [words, positions or np.arange(body.value(words).shape[1]), segments]


def _lengths(body: Body, words: str, mask: str) -> Any:
    """The documentation calls it both the place of the first zero and the count of words, so those must agree."""
    body.attribute("mask_index_type")  # for shape inference alone
    if not mask:
        return np.zeros(len(body.value(words)), np.int32)
    kept = body.value(mask)
    lengths = (kept == 1).sum(1, dtype=np.int32)
    return lengths if (kept == (np.arange(kept.shape[1]) < lengths[:, None])).all() else None


def _normalised(body: Body, operator: str, *operands: str) -> str:
    return body.add(operator, *filter(None, operands), epsilon=body.attribute("epsilon", _EPSILON))
