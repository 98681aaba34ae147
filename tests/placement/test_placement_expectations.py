import pytest

from opgold import Placement
from opgold.extend import BadInput
from opgold.suite.placement import describe, misplacement


def placed(taken, partitions, left, reasons=()):
    providers = {"Npu": {"nodes": taken, "partitions": partitions, "operators": {}}}
    if left:
        providers["Cpu"] = {"nodes": len(left), "partitions": None, "operators": dict.fromkeys(filter(None, left), 1)}
    return {"accelerator": "Npu", "providers": providers, "reasons": list(reasons)}


WHOLE, NONE = placed(3, 1, []), placed(0, 0, ["Erf"])
SPLIT = placed(2, 2, ["Sin", "Erf"], ["Erf is not supported"])


@pytest.mark.parametrize(("share", "actual"), [("all", WHOLE), ("some", SPLIT), ("none", NONE)])
@pytest.mark.parametrize("wanted", ["all", "some", "none", "any"])
def test_each_share_matches_only_itself_and_any(wanted, share, actual):
    assert (misplacement(Placement(takes=wanted), actual) is None) == (wanted in (share, "any"))


def test_with_no_expectation_only_an_idle_accelerator_is_misplaced():
    assert misplacement(None, WHOLE) is misplacement(None, SPLIT) is None
    assert misplacement(None, NONE) == "Npu took none of the model. Npu: 0 nodes in 0 partitions; Cpu: 1 node (Erf)"
    assert misplacement(None, placed(0, 0, [])) is None, "a model folded to constants has nothing to take"


def test_every_detail_can_be_stated():
    expected = Placement(takes="some", partitions=2, fallback=["Sin", "Erf"], reason="Erf is not")
    assert misplacement(expected, SPLIT) is None


@pytest.mark.parametrize(
    ("details", "actual", "fault"),
    [
        ({"partitions": 1}, SPLIT, "Npu has 2 partitions, want 1."),
        ({"partitions": 1}, placed(2, None, ["Erf"]), "Npu has an unreported number of partitions, want 1."),
        ({"fallback": "Erf"}, SPLIT, "Erf, Sin fell back, want Erf."),
        ({"fallback": []}, placed(2, 1, [None]), "The runtime did not say which operators fell back, want nothing."),
        ({"reason": "Input type"}, SPLIT, "The runtime did not give the expected reason."),
    ],
)
def test_a_wrong_or_unreported_detail_is_a_fault(details, actual, fault):
    assert misplacement(Placement(takes="some", **details), actual).startswith(fault)


def test_a_description_counts_the_reasons_that_it_leaves_out():
    assert describe(placed(1, 1, ["Erf"], "abcdefg")) == (
        "Npu: 1 node in 1 partition; Cpu: 1 node (Erf); a; b; c; d; e; and 2 more reasons"
    )


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"takes": "al"}, "Did you mean 'all'"),
        ({"takes": "none", "partitions": 1}, "cannot have 1"),
        ({"takes": "all", "partitions": 0}, "cannot have 0"),
        ({"takes": "any", "partitions": "2"}, "whole number"),
        ({"takes": "all", "fallback": ["Erf"]}, "nothing falls back"),
        ({"takes": "all", "on": "onnxruntime:corml"}, "Did you mean 'coreml'"),
    ],
)
def test_an_expectation_that_could_never_hold_is_refused(fields, message):
    with pytest.raises(BadInput, match=message):
        Placement(**fields)
