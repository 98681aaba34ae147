"""Core ML's conv does not treat `pad` and `same_lower` as its documentation says.

The report's 3×3 kernel gives the same numbers for `same` and `same_lower`. An even kernel tells them apart.
"""

import itertools

import numpy as np
import pytest

from opgold import Case, Known, Mil, Onnx, Refusal, Requires, Suite, uniform

EMULATED = ["coreml:emulated"]  # enough for a claim about coremltools alone
APPLES_COMPILER = Requires("Apple's compiler", lambda on: on.variant != "emulated")
OPS = ("conv", "conv_transpose")
TARGETS = ("iOS15", "iOS16")
WEIGHT = np.array([[[[1, -2], [3, 5]]]], np.float32)
X = {"x": uniform(shape=(1, 1, 4, 5))}


def on(target):
    return {"minimum_deployment_target": target, "compute_units": "CPU_ONLY"}


def program(op, pad_type, more="", /, **edit):
    text = f'y = mb.{op}(x=x, weight=w, pad_type="{pad_type}", {more})'
    return Mil(text, constants={"w": WEIGHT}, edit={op: edit} if edit else {})


def answer(op, pad_type):
    """A 2×2 kernel needs one row and one column of padding: after the input for `same`, before it for `same_lower`."""
    before = int(pad_type == "same_lower")

    def numbers(x):
        ringed = np.pad(x.astype(np.float64), [(0, 0), (0, 0), (1, 1), (1, 1)])
        y = 0
        for tap in np.ndindex(2, 2):
            top, left = (1 + (at - before if op == "conv" else before - at) for at in tap)
            y += WEIGHT[0, 0][tap] * ringed[..., top : top + x.shape[2], left : left + x.shape[3]]
        return {"y": y.astype(np.float32)}

    return numbers


def runs(name, op, pad_type, target, *, model=None, **fields):
    model = model or program(op, pad_type)
    return Case(name, model, inputs=X, expected=answer(op, pad_type), options=on(target), **fields)


def refuses_same_lower(name, model, **fields):
    expected = Refusal(stage="convert", message="same_lower")
    return Case(name, model, inputs=X, expected=expected, options=on("iOS15"), runtimes=EMULATED, **fields)


def missing(parameter):
    """The compiler's refusal is from the reports. The emulator's is opgold's own rule, and says so."""
    compilers = f"Required param '{parameter}' is missing"
    return [
        Known("coreml", outcome="refused", stage="load", message=compilers, observed=False),
        Known("coreml:emulated", outcome="refused", stage="load", message=f"lacks the parameter '{parameter}'"),
    ]


def onnx_runtime(name, conv, **fields):
    return Case(
        name,
        Onnx(f"y = {conv}(x, w)", constants={"w": WEIGHT}),
        inputs=X,
        runtimes=["onnxruntime:coreml"],
        options={"provider_options": {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUOnly"}},
        observed=False,
        **fields,
    )


# The Builder's shape inference has no branch for it.
UNBOUND = Known("coreml", also="emulated", outcome="refused", stage="convert", message="d_out_shape")
WITH_OUTPUT_SHAPE = program("conv_transpose", "same_lower", "output_shape=[1, 1, 4, 5]")
EMPTY_PAD = program("conv", "same", pad=[])

suite = Suite(
    issue="https://github.com/apple/coremltools/issues/2127",
    runtimes=["coreml", "coreml:emulated"],
    cases=[
        *(runs(f"{op}-same-{target}", op, "same", target) for op in OPS for target in TARGETS),
        runs("conv-same_lower-iOS16", "conv", "same_lower", "iOS16"),
        runs("conv_transpose-same_lower-iOS16", "conv_transpose", "same_lower", "iOS16", known=[UNBOUND]),
        runs(
            "conv_transpose-same_lower-iOS16-shaped", "conv_transpose", "same_lower", "iOS16", model=WITH_OUTPUT_SHAPE
        ),
        # Apple's answer is that neither operation takes same_lower before iOS16.
        refuses_same_lower("conv-same_lower-iOS15", program("conv", "same_lower")),
        refuses_same_lower("conv_transpose-same_lower-iOS15", program("conv_transpose", "same_lower"), known=[UNBOUND]),
        refuses_same_lower(
            "conv_transpose-same_lower-iOS15-shaped",
            WITH_OUTPUT_SHAPE,
            known=[Known("coreml:emulated", outcome="refused", stage="load", message="same_lower, which needs iOS16")],
        ),
        # The documentation calls all three optional.
        *(
            runs(f"without-{name}", "conv", "same", "iOS15", model=model, known=missing(name))
            for name in ("pad", "strides", "dilations")
            for model in [program("conv", "same", **{name: None})]
        ),
        # That Apple's compiler takes an empty `pad` is from the report.
        runs("with-empty-pad", "conv", "same", "iOS15", model=EMPTY_PAD, runtimes=["coreml"], observed=False),
        runs("with-empty-pad-emulated", "conv", "same", "iOS15", model=EMPTY_PAD, runtimes=EMULATED),
        # From ONNX, against the oracle. On iOS15 the lowering gives SAME_LOWER explicit pads.
        *(
            Case(
                f"onnx-{op}-{auto_pad}-{target}",
                Onnx(f'y = {op}<auto_pad="{auto_pad}">(x, w)', constants={"w": WEIGHT}),
                inputs=X,
                options=on(target),
            )
            for op, target in (("Conv", "iOS15"), ("Conv", "iOS16"), ("ConvTranspose", "iOS16"))
            for auto_pad in ("SAME_UPPER", "SAME_LOWER")
        ),
        # ONNX Runtime writes the proto itself. It now adds `pad` for `same`, but still not for `valid`.
        onnx_runtime(
            "onnxruntime-without-pads",
            "Conv",
            known=[
                Known(
                    "onnxruntime:coreml>=1.18",
                    outcome="refused",
                    stage="load",
                    message="Required param 'pad' is missing",
                    observed=False,
                )
            ],
        ),
        onnx_runtime("onnxruntime-with-pads", "Conv<pads=[0, 0, 0, 0]>"),
    ],
)


def misdocumented(message):
    return pytest.mark.opgold(runtimes=EMULATED, known=[Known("coreml:emulated", outcome="wrong", message=message)])


def saved(target, model, version="iOS15"):
    artifact = model.build({"x": X["x"].draw("x")})
    return target.call("inspect", model=artifact, minimum_deployment_target=version)


@misdocumented("lists same_lower, which the Builder refuses")
def test_ios15_conv_documents_only_what_it_takes(opgold_target):
    documented = "``same_lower``" in opgold_target.call("documentation", operation="conv")["iOS15"]
    taken = opgold_target.run(runs("same_lower", "conv", "same_lower", "iOS15"), check=False).outcome != "refused"
    assert taken or not documented, "The iOS15 documentation of conv lists same_lower, which the Builder refuses"


@misdocumented("has no iOS16 entry")
@pytest.mark.parametrize("op", OPS)
def test_the_ios16_operation_is_documented(opgold_target, op):
    opsets = list(opgold_target.call("documentation", operation=op))
    assert "iOS16" in opsets, f"The documentation of {op} has no iOS16 entry, only {opsets}"


@misdocumented("yet the Builder saves it with same")
def test_pad_with_same_is_an_error_if_documented_so(opgold_target):
    promised = "if and only if ``pad_type == custom``" in opgold_target.call("documentation", operation="conv")["iOS15"]
    case = runs("same-with-pad", "conv", "same", "iOS15", model=program("conv", "same", "pad=[1, 2, 3, 4]"))
    accepted = opgold_target.run(case, check=False).stage != "convert"
    assert not (promised and accepted), (
        "pad is documented as an error unless custom, yet the Builder saves it with same"
    )


@pytest.mark.opgold(runtimes=EMULATED)
@pytest.mark.parametrize("op", OPS)
def test_the_builder_adds_parameters_unasked(opgold_target, op):
    """This is why the error cannot be reached through the Builder."""
    (operation,) = saved(opgold_target, program(op, "same"))["operations"]
    added = {name: operation["parameters"].get(name) for name in ("pad", "strides", "dilations", "groups")}
    assert added == {"pad": [0, 0, 0, 0], "strides": [1, 1], "dilations": [1, 1], "groups": 1}, f"It added {added}"


@pytest.mark.opgold(runtimes=["coreml"], requires=APPLES_COMPILER, observed=False)
def test_opgolds_rule_agrees_with_apples_compiler(opgold_target):
    edits = [{}, {"pad_type": "same_lower"}, *({name: None} for name in ("pad", "strides", "dilations", "groups"))]
    disagreements = []
    for op, target, edit in itertools.product(OPS, TARGETS, edits):
        model = program(op, "same", **edit)
        breaches = saved(opgold_target, model, target)["breaches"]
        result = opgold_target.run(runs("edited", op, edit.get("pad_type", "same"), target, model=model), check=False)
        if bool(breaches) != (result.outcome == "refused" and result.stage == "load"):
            answer_given = f"{result.outcome} at {result.stage} {result.message}".strip()
            disagreements.append(f"{op} on {target} with {edit}: rule {breaches}, Core ML {answer_given}")
    assert not disagreements, "; ".join(disagreements)
