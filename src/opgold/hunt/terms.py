"""The language of the families' files. A pattern is a tree of `Op`s, `Input`s and `Const`s, with choices in it.

Wherever a literal can stand, so can a function of the draft and of `x`, the node's first operand that is no `Const`.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from onnx import helper

from opgold.hunt.draft import DTYPES, FLOATS, Draft, Signature, Unfit, Value

Term = Callable[[Draft, Any], Any]

_BENT = 0.15  # with a pattern's several choices, most of its models are then bent in one place or none
_SIZES = (1, 1, 2, 2, 2, 3, 3, 3, 4, 4, 5, 8, 17)
_MOST_ELEMENTS = 2000
_SWAPPABLE = {"Add": 0.3, "Mul": 0.3, "Max": 0.3, "Min": 0.3, "Sub": 0.08, "Equal": 0.3}
_WEIGHTS = {"float32": 8, "float16": 2, "float64": 2, "int32": 2, "int64": 2}  # any other has 1
USUAL = (*FLOATS, "int32", "int64")


def one_of(*terms: Any) -> Term:
    return lambda d, x: d.rng.choice(terms)


def usually(term: Any, *bent: Any) -> Term:
    """What an optimiser looks for, and the near misses that it must tell from that."""
    return lambda d, x: d.rng.choice(bent) if d.chance(_BENT) else term


def maybe(*terms: Any) -> Term:
    """For an optional input or attribute."""
    return lambda d, x: d.rng.choice(terms) if d.chance(0.6) else None


def same(term: Any) -> Term:
    """Drawn once for a model, however often it is used."""

    def once(d: Draft, x: Value) -> Any:
        if once not in d.drawn:
            d.drawn[once] = d.draw(term, x)
        return d.drawn[once]

    return once


def given(terms: Sequence[Any], make: Callable[..., Any]) -> Term:
    """A term that depends on what these others turn out to be."""
    return lambda d, x: make(*(d.draw(each, x) for each in terms))


def shapes(least: int = 0, most: int = 4, *, empty: float = 0.0) -> Term:
    """Of a rank between these. `empty` is the share that have no element."""

    def shape(d: Draft, x: Value) -> list[int]:
        sizes = [d.size(_SIZES) for _ in range(d.rng.randint(least, most))]
        if sizes and d.chance(empty) and not d.scope.plain:
            sizes[d.rng.randrange(len(sizes))] = 0
        return sizes

    return shape


def _between(d: Draft, shape: Sequence[int], dtype: str, low: float, high: float) -> Any:
    if dtype in FLOATS:
        values = d.numpy.uniform(low, high, shape)
        # On a grid, values tie and meet bounds exactly.
        return np.clip(np.round(values * 4) / 4, low, high) if d.chance(0.3) else values
    if dtype == "bool":
        return d.numpy.random(shape) < 0.5
    whole = d.numpy.integers(math.ceil(max(low, 0) if dtype[0] == "u" else low), int(high) + 1, shape)
    return np.asarray(whole).astype(str) if dtype == "object" else whole


def between(low: float, high: float) -> Callable[..., Any]:
    return lambda d, shape, dtype: _between(d, shape, dtype, low, high)


_ANY_SHAPE = shapes(1, 4)
SMALL, POSITIVE = between(-3, 3), between(0.25, 3)


def nonzero(d: Draft, shape: Sequence[int], dtype: str) -> Any:
    return POSITIVE(d, shape, dtype) * (1 if dtype[0] == "u" else d.numpy.choice([-1, 1], shape))


def whole_range(d: Draft, shape: Sequence[int], dtype: str) -> Any:
    """Any integer of the type, for an operator that cannot overflow."""
    if "int" not in dtype:
        return SMALL(d, shape, dtype)
    limits = np.iinfo(dtype)
    return d.numpy.integers(limits.min, limits.max, shape, np.dtype(dtype), endpoint=True)


def extreme(d: Draft, shape: Sequence[int], dtype: str) -> Any:
    """Now and then with NaN and infinities, or with large integers."""
    if d.chance(0.6) or dtype not in FLOATS:
        return (whole_range if d.chance(0.4) else SMALL)(d, shape, dtype)
    values = np.array(SMALL(d, shape, dtype))
    values.flat[1 :: d.rng.randint(2, 5)] = d.rng.choice([np.nan, np.nan, np.inf, -np.inf])
    return values


@dataclass(frozen=True, eq=False)
class Input:
    """One of the graph's inputs, of a type among `dtypes` that its reader's schema allows."""

    shape: Any = _ANY_SHAPE
    values: Any = SMALL
    dtypes: tuple[str, ...] = USUAL

    def __call__(self, d: Draft, x: Value) -> Any:
        if self not in d.drawn:
            if not (dtypes := [each for each in self.dtypes if each in d.dtypes and each in d.scope.dtypes]):
                raise Unfit
            (dtype,) = d.rng.choices(dtypes, [_WEIGHTS.get(each, 1) for each in dtypes])
            d.drawn[self] = d.tensor(_filled(d, self.values, d.draw(self.shape, x), dtype), fed=True)
        return d.drawn[self]


@dataclass(frozen=True, eq=False)
class Const:
    """An initializer, or now and then an input. It has the type of `x` if the schema allows."""

    values: Any = SMALL  # a number, or a tuple of choices, that fills it; or a function such as `SMALL`
    shape: Any = ()
    dtype: Any = None
    fed: float = 0.08  # the share of models in which it is an input

    def __call__(self, d: Draft, x: Value) -> Value:
        dtype = d.draw(self.dtype, x) or _dtype_for(d, x)
        values = d.draw(usually(*self.values), x) if isinstance(self.values, tuple) else self.values
        array = _filled(d, values, d.draw(self.shape, x), dtype)
        return d.tensor(array, fed=d.chance(self.fed) and not d.scope.plain)


def _dtype_for(d: Draft, x: Value | None) -> str:
    if x and x.dtype in d.dtypes:
        return x.dtype
    return next(each for each in ("int64", "float32", *d.dtypes, "float32") if each in d.dtypes or not d.dtypes)


def _filled(d: Draft, values: Any, shape: Sequence[int], dtype: str) -> Any:
    if min(shape, default=0) < 0 or math.prod(shape) > _MOST_ELEMENTS:
        raise Unfit
    return np.asarray(values(d, shape, dtype) if callable(values) else np.full(shape, values)).astype(dtype)


class Op:
    """One node, of any of the operators in `names`.

    A keyword is an attribute or an input, whichever the opset makes it, and is left out where the opset has neither.
    `more` gives a dict of keywords that depend on each other. A literal input becomes an initializer.
    """

    def __init__(self, names: Any, *operands: Any, more: Any = None, outputs: Any = 1, **keywords: Any) -> None:
        self._names, self._operands, self._more, self._outputs, self._keywords = (
            names,
            operands,
            more,
            outputs,
            keywords,
        )

    def __call__(self, d: Draft, outer: Value | None) -> Any:
        if self not in d.drawn:
            wanted = d.dtypes
            d.drawn[self] = self._add(d, outer, d.rng.choice(d.draw(self._names, outer).split()))
            d.dtypes = wanted
        return d.drawn[self]

    def _add(self, d: Draft, outer: Value | None, operator: str) -> Value | tuple[Value, ...]:
        found = d.signature(operator)
        slots = _Slots(d, found, outer)
        for position, term in sorted(enumerate(self._operands), key=lambda each: isinstance(each[1], Const)):
            slots.fill(position, term)
        attributes = {}
        keywords = {"outputs": self._outputs, **self._keywords, **(d.draw(self._more, slots.x) or {})}
        for name, term in keywords.items():
            if name in found.inputs:
                slots.fill(found.inputs.index(name), term)
            elif name in found.attributes and (value := d.draw(term, slots.x)) is not None:
                attributes[name] = value
        operands = slots.operands()
        if len(operands) == 2 and d.chance(_SWAPPABLE.get(operator, 0)) and operands[0].dtype[0] != "u":
            operands.reverse()
        results = d.node(operator, operands, attributes, d.draw(keywords["outputs"], slots.x))
        return results[0] if len(results) == 1 else tuple(results)


class _Slots:
    """A node's operands. Each is drawn among the types that the schema and the earlier ones leave it."""

    def __init__(self, d: Draft, found: Signature, outer: Value | None) -> None:
        self._d, self._variables, self._dtypes = d, found.variables, dict(found.dtypes)
        if found.result in self._dtypes:
            self._dtypes[found.result] = tuple(each for each in self._dtypes[found.result] if each in d.dtypes)
        self._filled: dict[int, Value] = {}
        self.x = outer

    def fill(self, position: int, term: Any) -> None:
        d, variable = self._d, self._variables[min(position, len(self._variables) - 1)]
        d.dtypes = self._dtypes[variable]
        if (value := d.draw(term, self.x)) is None:
            return
        if isinstance(value, tuple):
            value = d.rng.choice(value)
        elif not isinstance(value, Value):
            value = d.tensor(value if isinstance(value, np.ndarray) else np.array(value).astype(_dtype_for(d, self.x)))
        if not self._filled:
            self.x = value
        self._filled[position], self._dtypes[variable] = value, (value.dtype,)

    def operands(self) -> list[Any]:
        return [self._filled.get(position) for position in range(max(self._filled, default=-1) + 1)]


def ranked(term: Any, rank: Any) -> Term:
    """For a result whose rank onnx cannot infer."""

    def with_rank(d: Draft, x: Value) -> Value:
        value: Value = d.draw(term, x)
        known = replace(value, shape=(-1,) * d.draw(rank, x))
        d.results[d.results.index(value)] = known
        return known

    return same(with_rank)


def branch(*terms: Any, taking: Sequence[Value] = ()) -> Term:
    """A subgraph with these outputs, which may also read what the enclosing graph has made so far."""

    def graph(d: Draft, x: Value) -> Any:
        outer = d.nodes, d.results, d.drawn
        d.nodes, d.results, d.drawn = [], [], dict(d.drawn)
        outputs = []
        for term in terms:
            d.dtypes = DTYPES
            outputs.append(d.draw(term, x).declared())
        made = helper.make_graph(d.nodes, "body", [helper.make_value_info(v.name, v.type) for v in taking], outputs)
        d.nodes, d.results, d.drawn = outer
        return made

    return graph
