import random

import pytest

from opgold import Placement
from opgold.extend import Artifact, Job, Report
from opgold.runtimes.onnxruntime.placement import annotate, placement_of
from opgold.suite.placement import misplacement
from support.ort_logs import COREML, CPU, NNAPI, compiled, line, listing, nnapi_devices, offer

# From https://github.com/microsoft/onnxruntime/issues/17448, on 1.15.1.
THREAD = """\
[I:onnxruntime:, coreml_execution_provider.cc:93 GetCapability] CoreMLExecutionProvider::GetCapability, \
number of partitions supported by CoreML: 0 number of nodes in the graph: 184 number of nodes supported by CoreML: 0

..
[V:onnxruntime:, base_op_builder.cc:122 HasSupportedInputsImpl] [Conv] Input type: [10] is not supported for now
[V:onnxruntime:, base_op_builder.cc:122 HasSupportedInputsImpl] [Mul] Input type: [10] is not supported for now
. . .
[V:onnxruntime:, helper.cc:115 HasNeuralEngine] Current Apple hardware info: iPad13,8
"""
SPLIT = [("Tanh", True), ("Hardmax", False), ("Add", True), ("Relu", True)]
SPLIT_SHARES = [
    {"nodes": 3, "partitions": 2, "operators": {"Tanh": 1, "Add": 1, "Relu": 1}},
    {"nodes": 1, "partitions": None, "operators": {"Hardmax": 1}},
]


def annotated(variant, log, status="ok", message="", **options):
    report = Report(status, "run", message, log=log)
    annotate(Job(Artifact("onnx"), {}, variant, options), report)
    return report


def test_the_threads_own_log():
    placed = annotated("coreml", THREAD).placement
    assert placed["providers"] == {
        COREML: {"nodes": 0, "partitions": 0, "operators": {}},
        CPU: {"nodes": 184, "partitions": 1, "operators": {}},
    }
    assert placed["reasons"] == [f"[{name}] Input type: [10] is not supported for now" for name in ("Conv", "Mul")]
    assert misplacement(Placement(takes="none", partitions=0, reason="Input type: [10]"), placed) is None
    assert misplacement(None, placed).startswith(f"{COREML} took none of the model")


@pytest.mark.parametrize("provider", [COREML, NNAPI])
def test_the_log_alone_gives_what_the_assignment_api_gives(provider):
    log = offer(provider, SPLIT, 2) + listing({CPU: ["Hardmax"], provider: compiled(2)})
    assignment = [
        {"provider": provider, "operators": ["Tanh"]},
        {"provider": provider, "operators": ["Add", "Relu"]},
        {"provider": CPU, "operators": ["Hardmax"]},
    ]
    for evidence in ((log, None), (log, assignment), ("", assignment)):
        assert list(placement_of(provider, *evidence)["providers"].values()) == SPLIT_SHARES


def test_a_provider_that_is_asked_again_is_read_from_the_answer_that_became_the_graph():
    before_layout, after_inlining = [("Conv", True), *SPLIT], [("Hardmax", False)]
    log = offer(NNAPI, before_layout, 2) + offer(NNAPI, SPLIT, 2) + offer(NNAPI, after_inlining, 0)
    placed = placement_of(NNAPI, log + listing({CPU: ["Hardmax"], NNAPI: compiled(2)}))
    assert list(placed["providers"].values()) == SPLIT_SHARES


def test_an_offer_or_assignment_cannot_claim_more_than_the_final_graph_shows():
    whole = offer(COREML, [("Tanh", True)], 1)
    assignment = [{"provider": COREML, "operators": ["Tanh"]}]
    split = placement_of(COREML, whole + listing({COREML: compiled(1), CPU: ["Neg"]}), assignment)
    assert misplacement(Placement(takes="some", partitions=1, fallback="Neg"), split) is None
    assert split["providers"][COREML]["operators"] == {}
    lost = placement_of(COREML, whole + listing({CPU: ["Tanh"]}), assignment)
    assert lost["providers"][COREML]["nodes"] == 0


def test_nodes_that_were_accepted_but_not_compiled_count_as_fallen_back():
    placed = placement_of(NNAPI, offer(NNAPI, [("Reshape", True), ("Hardmax", False)], 0) + listing({CPU: "ab"}))
    assert placed["providers"][CPU]["operators"] == {"Reshape": 1, "Hardmax": 1}


def test_only_a_providers_objections_are_reasons():
    old = "All ops will fallback to CPU EP, because system NNAPI feature level [26] is lower than minimal"
    log = (
        line("inference_session.cc RegisterExecutionProvider", "Having memory pattern enabled is not supported")
        + line("base_op_builder.cc AddToModelBuilder", "Operator name: [n] type: [Conv] was added")
        + 2 * line("conv_op_builder.cc IsOpSupportedImpl", "The weight of convolution must be known")
        + "\x1b[0;93m2026-01-01 10:00:00.1 "
        + line("nnapi_execution_provider.cc GetCapability", old + "\x1b[m", "W")
    )
    assert placement_of(NNAPI, log + listing({CPU: ["Conv"]}))["reasons"] == [
        "The weight of convolution must be known",
        old,
    ]
    assert placement_of(NNAPI, log + listing({NNAPI: compiled(1)}))["reasons"] == []


@pytest.mark.parametrize("names", [[], ["qti-dsp", "nnapi-reference"]])
def test_the_devices_that_nnapi_was_given(names):
    log = nnapi_devices([{"name": name, "type": "other"} for name in names]) + listing({NNAPI: compiled(1)})
    assert placement_of(NNAPI, log)["devices"] == names


def test_a_run_with_no_evidence_of_placement_is_not_ok():
    report = annotated("xnnpack", "a build that logs nothing")
    assert (report.status, report.placement) == ("error", None)
    assert "did not say what it gave to XnnpackExecutionProvider" in report.message
    assert annotated("", "").status == "ok"


def test_half_precision_is_allowed_only_when_core_ml_has_nodes():
    assert annotated("coreml", listing({COREML: compiled(1)})).precision == "float16"
    assert annotated("coreml", THREAD).precision is None


def test_the_verbose_log_is_kept_only_on_request():
    warnings = "dyld: a note\n" + line("graph.cc Resolve", "a warning", "W")
    log = warnings + listing({COREML: compiled(1)})
    assert annotated("coreml", log).log == warnings
    assert annotated("coreml", log, verbose=True).log == log


def test_a_refusal_from_a_device_can_predate_the_model():
    assert annotated("", "", "refused", "Unsupported model IR version: 10, max supported IR version: 9").predates
    assert not annotated("nnapi", "", "refused", "The model cannot run using the current set of devices").predates


def test_a_log_cut_anywhere_never_makes_a_split_model_look_whole():
    log = offer(COREML, SPLIT, 2) + listing({COREML: compiled(2), CPU: ["Hardmax"]})
    assignment = [{"provider": COREML, "operators": ["Tanh"]}, {"provider": CPU, "operators": ["Hardmax"]}]
    for end in random.Random(0).sample(range(len(log)), 300):
        for evidence in (assignment, None):
            placed = placement_of(COREML, log[:end], evidence)
            assert placed is None or misplacement(Placement(takes="all"), placed), log[:end]
