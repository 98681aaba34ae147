import random

import numpy as np
import onnx
import pytest

import opgold
from opgold import Case, Known, Onnx, Refusal, Relative, Requires, Suite, Tolerance, integers, uniform
from opgold.extend import BadInput, Runtime
from opgold.suite.advice import known_for
from opgold.suite.inputs import materialise
from opgold.suite.outcomes import Observation, Outcome
from opgold.suite.target import Setting, runtimes_for
from support.verdicts import judged

RELU = Onnx("y = Relu(x)")
WRONG, OK = Observation(Outcome.WRONG, "compare", "y differs"), Observation(Outcome.OK, "compare")


def setting(version="1.20.0", variant="", device="host", arch="x86_64"):
    return Setting("onnxruntime", variant, version, device, "linux", arch, "test", {"api_level": 30})


def verdict(seen, known, on=None):
    result = judged(seen, known, on or setting())
    return result.verdict, result.advice


def test_every_public_name_loads():
    assert all(getattr(opgold, name) for name in opgold.__all__)


def test_seeded_values_follow_the_hash_stream_alone():
    # Worked out in whole numbers, with no numpy.
    import hashlib

    stream = hashlib.shake_128(b"0:x").digest(12)
    words = [int.from_bytes(stream[at : at + 4], "little") for at in (0, 4, 8)]
    assert uniform(shape=(3,), dtype="float64").draw("x").tolist() == [(word - 2**31) / 2**31 for word in words]
    assert integers(-5, 5, shape=(3,)).draw("x").tolist() == [word * 10 // 2**32 - 5 for word in words]


@pytest.mark.parametrize("dtype", ["float32", "float16", "bfloat16"])
def test_uniform_is_signed_and_never_reaches_its_upper_bound(dtype):
    values = uniform(shape=(50_000,), dtype=dtype).draw("x").astype(np.float64)
    assert -1 <= values.min() < -0.99
    assert 0.99 < values.max() < 1


def test_two_inputs_of_a_case_differ():
    drawn = materialise({"a": uniform(shape=(4,)), "b": uniform(shape=(4,))})
    assert not np.array_equal(drawn["a"], drawn["b"])


def test_a_model_is_written_at_the_lowest_ir_version_with_its_unused_values_as_outputs():
    model = onnx.load_from_string(Onnx("t = Neg(x) a = Relu(t) b = Abs(x)").build(materialise({"x": [1.0]})).data)
    assert (model.ir_version, [output.name for output in model.graph.output]) == (8, ["a", "b"])
    onnx.checker.check_model(model, full_check=True)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: Known("onxruntime<2", outcome="wrong"), "Did you mean 'onnxruntime'"),
        (lambda: Known("onnxruntime:unoptimized", outcome="wrong"), "Did you mean 'unoptimised'"),
        (lambda: Known("onnxruntime=>1.2", outcome="wrong"), "Cannot read the releases"),
        (lambda: Known("onnxruntime", outcome="error"), "Unknown known outcome"),
        (lambda: Known("onnxruntime", outcome="wrong", arch="aarch64"), "Unknown architecture"),
        (lambda: Known("onnxruntime", outcome="refused", stage="load"), "message="),
        (lambda: Known("onnxruntime", outcome="refused", stage="load", message=" "), "message="),
        (lambda: Known("onnxruntime", outcome="crash", stage="run"), "signal="),
        (lambda: Case("a/b", RELU), "case name"),
        (lambda: Case("a", "y = Relu(x)"), "needs a model"),
        (lambda: Suite(cases=[Case("a", RELU, options={"verbos": True})]), "Did you mean 'verbose'"),
        (
            lambda: Suite(runtimes=["onert"], cases=[Case("a", RELU, options={"x": 1})]),
            "Unknown option of onert 'x'. Choices: onert_python_api.",
        ),
        (lambda: Case("a", RELU, known=["onnxruntime"]), "list of Known"),
        (lambda: Suite(cases=[Case("a", RELU), Case("A", RELU)]), "Two cases"),
        (lambda: Case("a", RELU, tags=["smoke"]), "tags= takes names"),
        (lambda: Case("a", RELU, timeout=-1), "above zero"),
        (lambda: Case("a", RELU, known=Known("onnxruntime", outcome="slow")), "no budgets="),
        (lambda: Suite(cases=[Case("a", RELU, expected=Refusal(stage="load"))]), "or any would do"),
        (lambda: Suite(issue="24737"), "whole URL"),
        (lambda: Suite(cases=[Case("a", RELU, budgets=Relative(at_most=1, case="b"))]), "Unknown case 'b'"),
        (lambda: Tolerance(rtol=float("nan")), "finite"),
        (lambda: integers(0, 300, shape=(1,), dtype="uint8"), "must fit uint8"),
        (lambda: Runtime.parse("onnxruntime>=1.2"), "Cannot read the runtime"),
        (lambda: Onnx("y = Relu(z)").build(materialise({"x": [1.0]})), "reads 'z'"),
        (lambda: Onnx("y = Rellu(x)").build(materialise({"x": [1.0]})), "no operator 'Rellu'"),
        (lambda: Onnx("y = Relu(x").build(materialise({"x": [1.0]})), "not valid ONNX syntax"),
    ],
)
def test_a_mistake_in_a_suite_is_named(make, words):
    with pytest.raises(BadInput, match=words):
        make()


def test_verdicts():
    known = [Known("onnxruntime>=1.17,<1.32", outcome="wrong")]
    crash = Observation(Outcome.CRASH, "run", "died", "SIGSEGV")
    assert verdict(WRONG, known)[0] == "known"
    assert verdict(OK, known, setting("1.32.0"))[0] == "pass"
    assert verdict(WRONG, known, setting("1.32.0"))[0] == "regressed"
    assert verdict(Observation(Outcome.ERROR, "load"), known)[0] == "error"
    assert verdict(Observation(Outcome.UNAVAILABLE, "load"), known)[0] == "skipped"
    word, advice = verdict(OK, known)
    assert word == "fixed"
    assert 'to Known("onnxruntime>=1.17,<1.20.0", ...)' in advice
    word, advice = verdict(crash, known)
    assert word == "changed"
    assert 'add Known("onnxruntime>=1.20.0", outcome="crash", stage="run", signal="SIGSEGV")' in advice


def test_a_known_failure_holds_only_where_it_says():
    def applies(on, **limits):
        return Known("onnxruntime>=1.20", outcome="wrong", **limits).applies(on)

    assert applies(setting("1.20.0.dev20260101"))
    assert not applies(setting(variant="unoptimised"))
    assert applies(setting(variant="unoptimised"), also="unoptimised")
    assert not applies(setting(), device="ipad")
    assert not applies(setting(), arch="arm64")
    assert not applies(setting(), requires=Requires("old Android", lambda on: on.facts["api_level"] < 27))


def test_the_suggested_known_failure_matches_what_was_seen():
    draw = random.Random(0)
    for _ in range(200):
        message = "".join(draw.choices(["a", '"', "\\", "\n", " : ", "é", "Status Message: ", " "], k=12)) + "z"
        seen = Observation(draw.choice([Outcome.REFUSED, Outcome.WRONG, Outcome.TIMEOUT]), "load", message)
        assert verdict(seen, [eval(known_for(seen, "onnxruntime"))])[0] == "known"


@pytest.mark.parametrize(
    ("named", "requested", "chosen"),
    [
        ([], [], ["onnxruntime"]),
        ([], ["onnxsim"], ["onnxsim"]),
        (["onnxruntime"], ["onnxsim"], []),
        (["onnxruntime"], ["onnxruntime:unoptimised==1.2"], ["onnxruntime:unoptimised==1.2"]),
        (["onnxruntime:coreml", "onnxsim"], ["onnxruntime==1.2"], ["onnxruntime:coreml==1.2"]),
        (["onnxruntime:coreml"], ["onnxruntime:nnapi"], []),
        (["onnxruntime", "onnxruntime:coreml"], ["onnxruntime:coreml"], ["onnxruntime:coreml"]),
        (["onnx.reference"], ["onnx==1.18.0", "onnx==1.19.0"], ["onnx.reference==1.18.0", "onnx.reference==1.19.0"]),
    ],
)
def test_requested_runtimes_apply_to_a_cases_own(named, requested, chosen):
    assert list(map(str, runtimes_for(named, list(map(Runtime.parse, requested))))) == chosen
