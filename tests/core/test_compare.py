import ml_dtypes
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as hnp

from opgold import Tolerance
from opgold.suite.mismatch import Kind
from support.rule import PLAIN, without_oracle

f32, nan, inf = np.float32, np.nan, np.inf


def mismatches(actual, golden, tolerance=None):
    return [*map(str, without_oracle(golden, tolerance).examine(actual, PLAIN).mismatches)]


def faults(actual, golden, tolerance=None):
    return mismatches({"y": np.asarray(actual)}, {"y": np.asarray(golden)}, tolerance)


@pytest.mark.parametrize(
    ("actual", "golden", "words"),
    [
        (np.ones(4, f32), np.ones((1, 4), f32), "shape (4,), want (1, 4)"),
        (f32(3), np.full((2, 2), 3, f32), "shape (), want (2, 2)"),
        (np.ones(2, np.float64), np.ones(2, f32), "dtype float64, want float32"),
        (np.zeros((0, 4), f32), np.zeros((0, 5), f32), "shape (0, 4), want (0, 5)"),
        (f32([1, nan]), f32([1, 2]), "at [1] is nan, want 2.0"),
        (f32([1, 2]), f32([1, nan]), "at [1] is 2.0, want nan"),
        (f32([inf, 1]), f32([3e38, 1]), "is inf"),
        (f32([3e38, 1]), f32([inf, 1]), "want inf"),
        (f32([-inf, 1]), f32([inf, 1]), "is -inf, want inf"),
        (f32([nan, 1]), f32([inf, 1]), "is nan, want inf"),
        (f32([inf, 1]), f32([inf, 2]), "is 1.0, want 2.0"),
        (np.int64([2**53]), np.int64([2**53 + 1]), "is 9007199254740992, want 9007199254740993"),
        (np.int64([-(2**63)]), np.int64([2**63 - 1]), "1 of 1 differ"),
        (np.uint64([2**64 - 1]), np.uint64([2**64 - 2]), "1 of 1 differ"),
        (np.uint8([3]), np.uint8([4]), "1 of 1 differ"),
        (np.zeros(3, f32), f32([5e-6, -4e-6, 6e-6]), "3 of 3 differ; worst at [2]"),
        (f32([1e-30, 0]), f32([0, 0]), "1 of 2 differ"),
        (f32([-1e9, 0.5, 0.26]), f32([-1e9, 0.5, 0.25]), "worst at [2]"),
        ([True, True], [True, False], "at [1] is True, want False"),
        (np.array(["a", "b"], object), np.array(["a", "c"], object), "is 'b', want 'c'"),
        (np.array([1.1], ml_dtypes.bfloat16), np.array([1], ml_dtypes.bfloat16), "1 of 1 differ"),
        (np.complex64([1 + 1j]), np.complex64([1 - 1j]), "1 of 2 differ"),
    ],
)
def test_what_other_tools_let_through_is_a_mismatch(actual, golden, words):
    (fault,) = faults(actual, golden)
    assert words in fault


def test_lost_and_extra_outputs_are_named():
    one = np.ones(1, f32)
    assert mismatches({"a": one, "c": one}, {"a": one, "b": one}) == [
        "b: the output is missing",
        "c: the golden has no such output",
    ]


def test_a_sequence_is_compared_item_by_item():
    one = np.ones(1, f32)
    assert mismatches({"y": [one, one]}, {"y": [one, one]}) == []
    assert "item 1" in mismatches({"y": [one, -one]}, {"y": [one, one]})[0]
    assert "sequence of 1, want 2" in mismatches({"y": [one]}, {"y": [one, one]})[0]
    assert "nothing, want a tensor" in mismatches({"y": None}, {"y": one})[0]


def test_matching_nans_and_infinities_among_ordinary_values_pass():
    assert faults(f32([nan, inf, -inf, 1.000001]), f32([nan, inf, -inf, 1])) == []


def test_a_mismatch_says_how_many_where_and_by_how_much():
    (fault,) = faults(f32([[1, 2.5], [3, 6]]), f32([[1, 2], [3, 4]]))
    assert fault.startswith("y: 2 of 4 differ; worst at [1, 1] is 6.0, want 4.0 (off by 2, allowed ")


@pytest.mark.parametrize(
    ("actual", "kind"),
    [
        ({}, Kind.NAME),
        ({"y": np.ones(2)}, Kind.DTYPE),
        ({"y": f32([1])}, Kind.SHAPE),
        ({"y": f32([inf, nan])}, Kind.NAN),
        ({"y": f32([inf, 5])}, Kind.INFINITY),
        ({"y": f32([1, 5])}, Kind.VALUES),
    ],
)
def test_a_mismatch_has_the_first_kind_that_applies(actual, kind):
    assert [each.kind for each in without_oracle({"y": f32([1, 2])}).examine(actual, PLAIN).mismatches] == [kind]


def test_an_explicit_tolerance_replaces_the_default_both_ways():
    assert faults(f32([1.05]), f32([1]), tolerance=Tolerance(rtol=0.1)) == []
    assert faults(f32([1.000001]), f32([1]), tolerance=Tolerance(rtol=0))


@pytest.mark.parametrize(("dtype", "share"), [("f8", 1e-9), ("f4", 1e-4), ("f2", 5e-3), (ml_dtypes.bfloat16, 4e-2)])
def test_with_no_oracle_an_element_may_be_off_by_a_share_of_its_neighbours(dtype, share):
    golden = np.array([1, -1, 0], dtype)
    assert [len(faults(np.array([1, -1, off * share], dtype), golden)) for off in (0.8, 1.5)] == [0, 1]


@pytest.mark.parametrize("large", [300, -1e9])
def test_with_no_oracle_neither_boxes_nor_a_mask_are_neighbours(large):
    golden = np.tile(f32([large, large, 0.2]), (10, 1))
    assert faults(golden + f32([0, 0, 1e-4]), golden)
    assert faults(golden + f32([0, 0, 2e-5]), golden) == []


def test_with_no_oracle_a_mask_in_the_same_row_is_no_neighbour():
    assert faults(f32([-1e4, 0.21]), f32([-1e4, 0.2]))


@pytest.mark.parametrize(("dtype", "floor"), [("f8", 2.0**-1022), ("f4", 2.0**-126), (ml_dtypes.bfloat16, 2.0**-126)])
def test_only_what_is_below_the_normal_numbers_may_be_flushed(dtype, floor):
    assert [len(faults(np.zeros(1, dtype), np.array([each * floor], dtype))) for each in (0.5, 4)] == [0, 1]


@settings(derandomize=True, max_examples=60, deadline=None)
@given(hnp.arrays(f32, st.integers(1, 20), elements=st.floats(-8, 8, width=16)), st.integers(-60, 60))
def test_the_verdict_does_not_depend_on_the_goldens_scale(values, exponent):
    golden = values * f32(2.0**exponent)
    assert faults(np.nextafter(golden, 2 * golden), golden) == []
    assert bool(faults(golden * f32(1.01), golden)) == bool(golden.any())
