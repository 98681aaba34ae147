"""Attention and rotary positions. Inside, each tensor is [batch, head, place, size]."""

from typing import Any

import numpy as np

from opgold.golden.contrib.body import Body
from opgold.golden.contrib.quantised import integer_product


def attention(body: Body) -> list[str]:
    x, weights, bias, mask, past, score_bias = body.inputs(6)
    return _self_attention(body, x, weights, body.plus(body.add("MatMul", x, weights), bias), mask, past, score_bias)


def quantised_attention(body: Body) -> list[str]:
    x, weights, bias, x_scale, weight_scale, mask, x_zero, weight_zero, past = body.inputs(9)
    projected = integer_product(body, x, weights, x_scale, weight_scale, x_zero, weight_zero)
    return _self_attention(body, x, weights, body.plus(projected, bias), mask, past, "")


def _self_attention(body: Body, x: str, weights: str, qkv: str, mask: str, past: str, score_bias: str) -> list[str]:
    body.only(do_rotary=0, rotary_embedding_dim=0, past_present_share_buffer=0)
    heads, length = body.attribute("num_heads"), body.value(x).shape[1]
    sizes = body.attribute("qkv_hidden_sizes") or [body.value(weights).shape[1] // 3] * 3
    q, k, v = (_by_head(body, each, heads) for each in body.split(qkv, sizes))
    if past:
        k, v = (body.add("Concat", body.add("Gather", past, at), new, axis=2) for at, new in enumerate((k, v)))
    total = length + (body.value(past).shape[3] if past else 0)
    scores = _masked(body, body.plus(_scores(body, q, k, sizes[0] // heads), score_bias), mask, x, total)
    y = _attended(body, body.add("Softmax", scores), v)
    if not any(body.node.output[1:]):
        return [y]
    return [y, body.add("Concat", *(body.add("Unsqueeze", each, [0]) for each in (k, v)), axis=0)]


def multi_head_attention(body: Body) -> list[str]:
    query, key, value, bias, mask, score_bias, past_key, past_value = body.inputs(8)
    if not (key and value):
        body.lacks("packed inputs")
    heads, (_, length, width) = body.attribute("num_heads"), body.value(query).shape
    biases = body.split(bias, [width, width, body.value(bias).size - 2 * width]) if bias else [""] * 3
    projected = body.value(key).ndim == 4  # as cross-attention keeps them from its first step, with their bias
    q, k, v = (
        each if projected and at else _by_head(body, body.plus(each, biases[at]), heads)
        for at, each in enumerate((query, key, value))
    )
    total = body.value(key).shape[-2]
    if (projected and past_key) or (total != length and body.attribute("unidirectional", 0)):
        body.lacks("cross-attention that is causal, or has a past")
    if past_key:
        k, v = body.add("Concat", past_key, k, axis=2), body.add("Concat", past_value, v, axis=2)
        total += body.value(past_key).shape[2]
    scores = _masked(body, body.plus(_scores(body, q, k, width // heads), score_bias), mask, query, total)
    return [_attended(body, body.add("Softmax", scores), v), *(() if projected else (k, v))]


def group_query_attention(body: Body) -> list[str]:
    query, key, value, past_key, past_value, last, total, cos, sin, positions, score_bias, sink = body.inputs(12)
    body.only(causal=1, qk_output=0, sliding_window_cache=0, k_quant_type="NONE", v_quant_type="NONE")
    body.attribute("qk_norm_epsilon")  # without the weights of that norm, it does nothing
    heads, kv_heads = body.attribute("num_heads"), body.attribute("kv_num_heads")
    batch, length, width = body.value(query).shape
    size = width // (heads if key else heads + 2 * kv_heads)
    parts = (query, key, value) if key else body.split(query, [heads * size, kv_heads * size, kv_heads * size])
    q, k, v = (_by_head(body, *each) for each in zip(parts, (heads, kv_heads, kv_heads), strict=True))

    # A cache may have more rows than are in use, and each sequence of the batch may use another number.
    rows, used = body.value(past_key).shape[2] if past_key else 0, body.value(last).reshape(batch, 1) + 1 - length
    if used.min() < 0 or (key and body.value(key).shape[1] != length):
        body.lacks("a padded prompt, or keys of another length")
    if used.max() > rows or used.max() + length != body.value(total).item():
        raise ValueError("seqlens_k, total_sequence_length and the cache do not agree")
    places, is_full = used + np.arange(length), bool((used == rows).all())

    interleaved = body.attribute("rotary_interleaved", 0)
    if body.attribute("do_rotary", 0):
        turns = body.value(positions) if positions else places
        if not used.any() and (turns != places).any():
            body.lacks("a prompt whose position_ids do not count from zero")
        q, k = (_rotated(body, x, size, turns, cos, sin, 2 * body.value(cos).shape[1], interleaved) for x in (q, k))
    if past_key:
        k, v = body.add("Concat", past_key, k, axis=2), body.add("Concat", past_value, v, axis=2)
    keys, values = (body.add("Gather", x, np.arange(heads) // (heads // kv_heads), axis=1) for x in (k, v))

    scores = _scores(body, q, keys, size)
    if cap := body.attribute("softcap", 0.0):
        scores = body.add("Mul", body.add("Tanh", body.add("Div", scores, cap)), cap)
    if score_bias and not is_full:
        body.lacks("an attention bias over a cache that is partly in use")
    key_places = np.concatenate([np.where(np.arange(rows) < used, np.arange(rows), np.inf), places], 1)
    ago, window = places[:, None, :, None] - key_places[:, None, None, :], body.attribute("local_window_size", -1)
    if window != -1 and window < 1:
        body.lacks(f"local_window_size={window}")
    seen = (ago >= 0) & (ago < (window if window > 0 else np.inf))
    scores = body.add("Add", body.plus(scores, score_bias), np.where(seen, 0.0, -np.inf))

    if body.attribute("smooth_softmax", -1) == 1 or sink:  # one more score, which attends to nothing
        scores = body.add("Pad", scores, [0, 0, 0, 0, 0, 0, 0, 1])
        if sink:
            column = body.add("Pad", body.add("Reshape", sink, [heads, 1, 1]), [0, 0, rows + length, 0, 0, 0])
            scores = body.add("Add", scores, column)
        values = body.add("Pad", values, [0, 0, 0, 0, 0, 0, 1, 0])
    # The rows of a cache that are not in use are unspecified.
    return [_attended(body, body.add("Softmax", scores), values), *((k, v) if is_full else ())]


def rotary_embedding(body: Body) -> list[str]:
    x, positions, cos, sin = body.inputs(4)
    body.only(scale=1.0, is_packed_batching=0)
    shape, places, heads = body.value(x).shape, body.value(positions), body.attribute("num_heads", 0)
    turned, interleaved = body.attribute("rotary_embedding_dim", 0), body.attribute("interleaved", 0)
    if places.ndim < 2:  # an offset
        places = places.item() + np.arange(shape[-2])[None]
    if len(shape) == 4:
        return [_rotated(body, x, shape[-1], places, cos, sin, turned or shape[-1], interleaved)]
    size = shape[-1] // heads if heads else 2 * body.value(cos).shape[1]
    y = _rotated(body, _by_head(body, x, shape[-1] // size), size, places, cos, sin, turned or size, interleaved)
    return [_merged(body, y)]


def _rotated(body: Body, x: str, size: int, places: Any, cos: str, sin: str, turned: int, interleaved: int) -> str:
    """The first `turned` values of each head make pairs, and each pair turns by its own angle."""
    if places.min(initial=0) < 0:
        raise IndexError("a position is negative")
    each, half = np.arange(turned), turned // 2
    pair, partner = (each // 2, each ^ 1) if interleaved else (each % half, (each + half) % turned)
    cos, sin = (body.add("Gather", body.add("Gather", table, places[:, None]), pair, axis=3) for table in (cos, sin))
    sin = body.add("Mul", sin, np.where(each < partner, -1.0, 1.0))
    terms = (body.add("Mul", body.add("Gather", x, at, axis=3), by) for at, by in ((each, cos), (partner, sin)))
    return body.add("Concat", body.plus(*terms), body.add("Slice", x, [turned], [size], [3]), axis=3)


def _masked(body: Body, scores: str, mask: str, query: str, total: int) -> str:
    batch, length, _ = body.value(query).shape
    kept = _kept(body, body.value(mask), batch, total) if mask else np.array(True)
    added = np.where(kept, 0.0, body.attribute("mask_filter_value", -10000.0))
    if body.attribute("unidirectional", 0):
        earlier = np.tri(length, total, total - length, bool)
        if not (kept & earlier).any(-1).all():
            body.lacks("a token that has only padding to attend to")
        added = np.where(earlier, added, -np.inf)
    return body.add("Add", scores, added)


def _kept(body: Body, mask: Any, batch: int, total: int) -> Any:
    """Which keys are no padding, in a shape that broadcasts over the scores."""
    if mask.ndim == 1 and mask.size in (batch, 2 * batch):  # where each sequence ends, and then where it starts
        ends, starts = np.append(mask, [0] * batch)[: 2 * batch].reshape(2, batch, 1, 1, 1)
        return (starts <= np.arange(total)) & (np.arange(total) < ends)
    if mask.ndim not in (2, 3) or mask.shape[-1] != total or not np.isin(mask, (0, 1)).all():
        body.lacks(f"such a mask of shape {list(mask.shape)}")
    return mask.reshape(len(mask), 1, -1, total) == 1


def _scores(body: Body, q: str, k: str, size: int) -> str:
    products = body.add("MatMul", q, body.add("Transpose", k, perm=[0, 1, 3, 2]))
    return body.add("Mul", products, body.attribute("scale", 0.0) or size**-0.5)


def _attended(body: Body, weights: str, v: str) -> str:
    return _merged(body, body.add("MatMul", weights, v))


def _by_head(body: Body, x: str, heads: int) -> str:
    return body.add("Transpose", body.add("Reshape", x, [0, 0, heads, -1]), perm=[0, 2, 1, 3])


def _merged(body: Body, x: str) -> str:
    return body.add("Reshape", body.add("Transpose", x, perm=[0, 2, 1, 3]), [0, 0, -1])
