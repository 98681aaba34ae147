"""The figures, and the limits that a case can state."""

import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from opgold import Case, Known, Onnx, OpgoldError, Tolerance, uniform
from opgold.golden.fidelity import Fidelity


def held(got, want, **limits):
    fidelity = Fidelity(Tolerance(**limits))
    fidelity.add({"y": np.asarray(got)}, {"y": np.asarray(want)})
    return fidelity


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.integers(0, 2**32), st.lists(st.integers(1, 4), min_size=1, max_size=4))
def test_the_figures_do_not_depend_on_how_rows_are_split_into_samples(seed, sizes):
    random = np.random.default_rng(seed)
    want = random.normal(size=(sum(sizes), 12))
    got, apart = want + random.normal(size=want.shape), Fidelity(Tolerance())
    for parts in zip(*(np.split(each, np.cumsum(sizes)[:-1]) for each in (got, want)), strict=True):
        apart.add(*({"y": part} for part in parts))
    ours, whole = (each.record()["outputs"]["y"] for each in (apart, held(got, want)))
    assert ours.pop("limits") == whole.pop("limits")
    assert ours == pytest.approx(whole)
    assert ours["top5"] == np.mean(
        [right.argmax() in np.argsort(-own)[:5] for own, right in zip(got, want, strict=True)]
    )


@pytest.mark.parametrize(
    ("got", "want", "limits", "kind"),
    [
        ([1.0, 2.0], [1.0, 2.0], {"min_sqnr": 150}, None),
        ([1.1, 2.2], [1.0, 2.0], {"min_sqnr": 19.9}, None),
        ([1.1, 2.2], [1.0, 2.0], {"min_sqnr": 20.1}, "values"),
        ([1.0, 0.999], [0.999, 1.0], {}, None),
        ([1.0, 0.999], [0.999, 1.0], {"min_top1": 0.5}, "values"),
        ([np.nan, 2.0], [1.0, 2.0], {"min_top1": 0}, "nan"),
        ([1.0, np.inf], [1.0, 2.0], {"min_sqnr": 0}, "infinity"),
        ([-np.inf, 2.0], [-np.inf, 2.0], {}, None),
        ([0.0, 1e-9], [0.0, 0.0], {}, "values"),
        ([[1.0, 2.0]], [1.0, 2.0], {}, "shape"),
        ([1, 2], [1.0, 2.0], {}, "dtype"),
        ([100, 200], [101, 201], {"min_sqnr": 20}, "values"),  # classes that are near are no better
        (np.full(20, 9.0), 9 + np.arange(20) / 100, {}, "values"),  # a good SQNR, with every class lost
    ],
)
def test_limits(got, want, limits, kind):
    fidelity = held(got, want, **limits)
    assert [each.kind for each in fidelity.mismatches()] == ([kind] if kind else [])
    json.dumps(fidelity.record(), allow_nan=False)


def test_a_case_is_held_to_its_limits_and_may_know_its_failure(session):
    def verdict(min_sqnr, known=()):
        model, inputs = Onnx("y = Tanh(x)"), {"x": uniform(shape=(64,))}
        case = Case("half", model, inputs=inputs, tolerance=Tolerance(min_sqnr=min_sqnr), known=known)
        (result,) = session.check(case, runtime="onnxconverter-common")
        assert 55 < result.accuracy["outputs"]["y"]["sqnr_db"] < 200
        return result.verdict

    known = Known("onnxconverter-common>=1.13", outcome="wrong", message="SQNR")
    assert [verdict(55), verdict(199), verdict(199, known), verdict(55, known)] == [
        "pass",
        "regressed",
        "known",
        "fixed",
    ]


def test_limits_do_not_mix_with_a_tolerance_by_element():
    with pytest.raises(OpgoldError, match="Leave out rtol"):
        Tolerance(min_sqnr=20, rtol=0.1)
