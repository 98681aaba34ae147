"""NNAPI is preferred and the CPU provider takes the rest, but with CPU_DISABLED a session fails and does not fall back.

The claims are those of the thread "NNAPI usage via onnxruntime"; the linked report shows the failure on a phone.
What is expected of NNAPI was read in ONNX Runtime's source. webgpu_fallback.py has those that any provider shows.
"""

from dataclasses import replace
from functools import partial

import pytest

from opgold import Case, Claim, Onnx, Placement, Refusal, Relative, Requires, Suite, uniform
from opgold.zoo import calibrated

NNAPI = "onnxruntime:nnapi"
CPU_DISABLED, CPU_ONLY = {"nnapi_flags": ["CPU_DISABLED"]}, {"nnapi_flags": ["CPU_ONLY"]}
# The drivers decline an operator, or one claims it and then fails to compile it.
NO_DEVICE_FOR_IT = ("current set of target devices", "on createForDevices", "on compilation finish")


def api_level(setting):
    return setting.facts.get("api_level", 0)


def devices(setting, *, cpu):
    return {each["name"] for each in setting.facts.get("nnapi_devices", ()) if (each["type"] == "cpu") == cpu}


HAS_NNAPI = Requires("API level 27", lambda on: api_level(on) >= 27)
HAS_CONV = Requires("API level 28", lambda on: api_level(on) >= 28)
IGNORES_CPU_FLAGS = Requires("API level 27 or 28", lambda on: api_level(on) in (27, 28))
CHOOSES_DEVICES = Requires("API level 29", lambda on: api_level(on) >= 29)
HAS_ACCELERATOR = Requires(
    "API level 29 and an NNAPI accelerator", lambda on: api_level(on) >= 29 and devices(on, cpu=False)
)
HAS_NO_ACCELERATOR = Requires(
    "API level 29 and no NNAPI accelerator", lambda on: api_level(on) >= 29 and not devices(on, cpu=False)
)
# Emulators and debug builds also list Android's sample drivers, which run the kernels of nnapi-reference.
TIMES_REFERENCE_KERNELS = Requires(
    "real hardware of API level 29, with no vendor's CPU driver",
    lambda on: (
        on.device != "android-emulator"
        and api_level(on) >= 29
        and all(name.startswith(("nnapi-reference", "nnapi-sample")) for name in devices(on, cpu=True))
    ),
)

# NNAPI has Tanh and Add from its first level, and never Hardmax.
WHOLE = Onnx("a = Tanh(x)  y = Add(a, x)")
SPLIT = Onnx("a = Tanh(x)  b = Hardmax(a)  y = Add(a, b)")
FOREIGN = Onnx("y = Hardmax(x)")
SMALL = {"x": uniform(shape=(2, 8))}
TAKES_ALL = Placement(takes="all", partitions=1)
TAKES_TWO_PARTS = Placement(takes="some", partitions=2, fallback="Hardmax")
TAKES_NONE = Placement(takes="none", fallback="Hardmax")

IMAGE = {"x": uniform(shape=(1, 16, 96, 96))}
# No Relu between them: 1.19 and 1.20 leave it between a Conv and its QuantizeLinear, and NNAPI cannot take that Conv.
FLOAT = Onnx(
    "a = Conv<pads=[1, 1, 1, 1]>(x, first)  y = Conv<strides=[8, 8]>(a, second)",
    constants={"first": uniform(-0.2, 0.2, shape=(64, 16, 3, 3)), "second": uniform(-0.1, 0.1, shape=(4, 64, 3, 3))},
)
FORMS = {"float": FLOAT, "quantised": calibrated(FLOAT, IMAGE, "uint8", float_io=True)}
TAKES_FORM = {"float": HAS_CONV, "quantised": CHOOSES_DEVICES}  # QuantizeLinear came with level 29


def from_level_27(placement):
    """Below it there is no NNAPI, and everything falls back."""
    return [replace(placement, requires=HAS_NNAPI), Placement(takes="none")]


nnapi = partial(Case, inputs=SMALL, observed=False)
nnapi_check = partial(pytest.mark.opgold, observed=False)

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/12793",
    runtimes=[NNAPI],
    claim=Claim(
        runtime=NNAPI,
        cases=["nnapi-is-preferred", "the-rest-goes-to-the-cpu", "test_cpu_disabled_fails_and_does_not_fall_back"],
    ),
    cases=[
        nnapi("nnapi-is-preferred", WHOLE, placement=from_level_27(TAKES_ALL)),
        nnapi("the-rest-goes-to-the-cpu", SPLIT, placement=from_level_27(TAKES_TWO_PARTS)),
        # The flag is about NNAPI's own CPU. A node that ONNX Runtime never offers to NNAPI still falls back.
        nnapi("cpu-disabled-still-falls-back", FOREIGN, options=CPU_DISABLED, placement=from_level_27(TAKES_NONE)),
        nnapi("cpu-disabled-is-ignored", WHOLE, options=CPU_DISABLED, placement=TAKES_ALL, requires=IGNORES_CPU_FLAGS),
        # With no other device, NNAPI uses its CPU in spite of the flag.
        nnapi(
            "cpu-disabled-without-accelerator",
            WHOLE,
            options=CPU_DISABLED,
            placement=TAKES_ALL,
            requires=HAS_NO_ACCELERATOR,
        ),
        nnapi("cpu-only", WHOLE, options=CPU_ONLY, placement=from_level_27(TAKES_ALL)),
        nnapi(
            "both-cpu-flags",
            WHOLE,
            options={"nnapi_flags": ["CPU_DISABLED", "CPU_ONLY"]},
            expected=Refusal(stage="load", message="Both NNAPI_FLAG_CPU_DISABLED and NNAPI_FLAG_CPU_ONLY are set"),
            requires=HAS_NNAPI,
        ),
        # Which is faster differs from device to device, so the ratio is recorded and is no gate.
        *(
            nnapi(
                f"{name}-on-against-off",
                model,
                inputs=IMAGE,
                placement=Placement(takes="all", on=NNAPI),
                budgets=Relative(at_most=None, runtime="onnxruntime", seconds=2),
                requires=TAKES_FORM[name],
            )
            for name, model in FORMS.items()
        ),
        # NNAPI's own CPU, which is all that an emulator has, takes both forms whole and gets them right.
        *(
            nnapi(
                f"{name}-on-nnapis-cpu",
                model,
                inputs=IMAGE,
                options=CPU_ONLY,
                placement=Placement(takes="all"),
                requires=TAKES_FORM[name],
            )
            for name, model in FORMS.items()
        ),
        nnapi(
            "cpu-provider-beats-nnapi-reference",
            FLOAT,
            inputs=IMAGE,
            runtimes=["onnxruntime"],
            options=CPU_ONLY,
            budgets=Relative(at_most=1, runtime=NNAPI),
            requires=TIMES_REFERENCE_KERNELS,
        ),
    ],
)


def runs_on_accelerators(target, name, model, inputs):
    """Whether a model that NNAPI takes whole still loads without NNAPI's CPU. It may do nothing in between.

    None if ONNX Runtime itself keeps nodes back, as it does those from after the accelerators' feature level.
    """
    result = target.run(Case(name, model, inputs=inputs, options=CPU_DISABLED, placement=TAKES_ALL), check=False)
    if (result.outcome, result.stage) == ("refused", "load") and any(
        words in result.message for words in NO_DEVICE_FOR_IT
    ):
        return False
    if result.outcome == "misplaced" and "is only supported on API" in result.message:
        return None
    assert result.outcome == "ok", f"With CPU_DISABLED, {name} is {result.outcome}: {result.message}"
    return True


@nnapi_check(requires=HAS_ACCELERATOR)
def test_cpu_disabled_fails_and_does_not_fall_back(opgold_target):
    """No operator is absent from every driver, so this looks for one that the drivers here lack."""
    for operator in ("Sin(x)", "Log(x)", "Pow(x, x)", "LRN<size=3>(x)", "Floor(x)", "Tanh(x)"):
        name, model, inputs = operator[:3], Onnx(f"y = {operator}"), {"x": uniform(0.5, 2, shape=(1, 4, 4, 4))}
        if runs_on_accelerators(opgold_target, name, model, inputs) is False:
            opgold_target.run(Case(name, model, inputs=inputs, placement=TAKES_ALL))  # it runs with NNAPI's CPU
            opgold_target.note(f"No accelerator here has {operator}")
            return
    pytest.skip("The accelerators here have every operator that was tried.")


@nnapi_check(requires=HAS_ACCELERATOR)
def test_which_forms_the_accelerators_take(opgold_target):
    """A DSP may take only the quantised form and a GPU only the float one. The result's notes say which."""
    for name, model in FORMS.items():
        taken = runs_on_accelerators(opgold_target, name, model, IMAGE)
        opgold_target.note(f"The {name} form {'runs' if taken else 'does not run'} on the accelerators alone")


@nnapi_check(requires=CHOOSES_DEVICES)
def test_flags_choose_between_the_cpu_and_all_other_devices(opgold_target):
    """Nothing finer can be asked for, such as the DSP before the GPU."""
    cpus, others = devices(opgold_target.setting, cpu=True), devices(opgold_target.setting, cpu=False)
    for options, wanted in (({}, cpus | others), (CPU_ONLY, cpus), (CPU_DISABLED, others)):
        result = opgold_target.run(Case("devices", FOREIGN, inputs=SMALL, options=options, placement=TAKES_NONE))
        given = result.placement.get("devices")
        if given is None:
            pytest.skip("This release does not log NNAPI's devices.")
        assert set(given) == wanted, f"With {options or 'no flags'} NNAPI was given {given}, want {sorted(wanted)}"
