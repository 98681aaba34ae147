from itertools import islice

import numpy as np
import onnx
import pytest

from opgold.errors import BadInput
from opgold.formats.onnx.graphs import attribute
from opgold.golden.oracle import OracleFailed, evaluate
from opgold.hunt.draft import Scope
from opgold.hunt.generator import Generator, operators_of, patterns


def drawn(seed, count, scope=None):
    return list(islice(Generator(scope or Scope()).samples(seed), count))


def contents(samples):
    return [(each.model.SerializeToString(), [repr(x.tolist()) for x in each.inputs.values()]) for each in samples]


def test_every_pattern_gives_valid_models_with_one_right_answer():
    samples, open_ended = drawn(0, 6 * len(patterns())), 0
    for sample in samples:
        onnx.checker.check_model(sample.model, full_check=True)
        try:
            evaluate(sample.model, sample.inputs)
        except OracleFailed:
            open_ended += 1
    assert open_ended <= len(samples) // 100
    assert {each.name.split("-", 2)[2] for each in samples} == set(patterns())


def test_a_seed_decides_the_models():
    first = contents(drawn(1, 150))
    assert contents(drawn(1, 150)) == first
    assert not any(ours == theirs for ours, theirs in zip(first, contents(drawn(2, 150)), strict=True))


def test_a_scope_confines_operators_types_and_opsets():
    operators = frozenset({"Conv", "Add", "Relu"})
    samples = drawn(0, 60, Scope(operators, ("float32",), newest_opset=17))
    assert set().union(*(operators_of(each.model) for each in samples)) == operators
    assert {value.dtype.name for each in samples for value in each.inputs.values()} == {"float32"}
    assert max(each.model.opset_import[0].version for each in samples) == 17


def test_operators_that_no_pattern_has_are_refused():
    with pytest.raises(BadInput, match="No pattern"):
        Generator(Scope(frozenset({"TfIdfVectorizer"})))


def test_no_pool_has_a_same_padding_that_cuts_the_start_off():
    scope, paddings = Scope(frozenset({"MaxPool", "AveragePool", "LpPool"})), set()
    for sample in drawn(0, 400, scope):
        node, (x,) = sample.model.graph.node[0], sample.inputs.values()
        if attribute(node, "auto_pad", b"").startswith(b"SAME"):
            size, kernel = np.array(x.shape[2:]), np.array(attribute(node, "kernel_shape"))
            stride, dilation = (np.array(attribute(node, name) or 1) for name in ("strides", "dilations"))
            paddings.update((np.ceil(size / stride) - 1) * stride + (kernel - 1) * dilation + 1 - size)
    assert min(paddings) == -1
