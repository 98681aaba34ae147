"""The Core ML provider takes none of an fp16 model, which then runs on the CPU without a warning.

What is expected of Core ML was read in the report, in ONNX Runtime's source and in its macOS wheels.
"""

import math
from functools import partial

import pytest

from opgold import Case, Claim, Known, Onnx, Placement, Relative, Releases, Requires, Suite, Tolerance, uniform
from opgold.zoo import calibrated

CORE_ML = "onnxruntime:coreml"
FP16_REJECTED = "Input type: [10]"
BLOCKS = 4


class Network:
    """Blocks of Conv, Sigmoid and Mul, as in the report's log, then a strided Conv that keeps the golden small."""

    def __init__(self, channels, size):
        self.inputs = {"x0": uniform(shape=(1, channels, size, size))}
        terms = channels * 3 * 3
        bound = 3 / math.sqrt(terms)  # keeps the values about the same size from block to block
        blocks = "".join(
            f"""
            conv{n} = Conv<pads=[1, 1, 1, 1]>(x{n}, weight{n})
            gate{n} = Sigmoid(conv{n})
            x{n + 1} = Mul(conv{n}, gate{n})
            """
            for n in range(BLOCKS)
        )
        weights = {f"weight{n}": uniform(-bound, bound, shape=(channels, channels, 3, 3)) for n in range(BLOCKS)}
        self.model = Onnx(
            f"{blocks} y = Conv<strides=[4, 4], pads=[0, 0, 0, 0]>(x{BLOCKS}, head)",
            constants={**weights, "head": uniform(-0.25, 0.25, shape=(4, channels, 1, 1))},
        )
        # A kernel that also sums in half precision rounds at each term, and those errors add up as a random walk.
        self.summed_in_half = Tolerance(of_scale=math.sqrt(BLOCKS * terms) * 2**-11)
        self.accurate_in_half = Tolerance(min_sqnr=-20 * math.log10(self.summed_in_half.of_scale))

    def fp32(self, name, **fields):
        return Case(name, self.model, inputs=self.inputs, **fields)

    def fp16(self, name, options=None, **fields):
        """As in the report, every tensor is fp16: there is no Cast at either end."""
        options = {"keep_io_types": False, **(options or {})}
        return self.fp32(name, through="onnxconverter-common", options=options, **fields)

    def uint8(self, name, **fields):
        return Case(name, calibrated(self.model, self.inputs, "uint8", float_io=True), inputs=self.inputs, **fields)


SMALL = Network(channels=32, size=48)
LARGE = Network(channels=64, size=128)  # so that the Neural Engine's work outweighs the cost of calling it

X86 = Requires("x86-64", lambda on: on.arch == "x86_64")
ARM = Requires("ARM64", lambda on: on.arch == "arm64")
APPLE_DEVICE = Requires("an iPad or iPhone", lambda on: on.device in ("ipad", "iphone"))
NEURAL_ENGINE = Requires("a Neural Engine", lambda on: on.facts.get("neural_engine"))
# In 1.18, the first release with ML Programs, they have no Sigmoid.
HAS_ML_PROGRAM = Requires("onnxruntime 1.19", Releases.parse("onnxruntime>=1.19").has)

WHOLE = Placement(takes="all", partitions=1, on=CORE_ML)
# A virtual Mac's GPU is not to be trusted, so the cases that are not timed keep Core ML to its CPU.
NEURAL_NETWORK_ON_CPU = {"provider_options": {"MLComputeUnits": "CPUOnly"}}
ML_PROGRAM_ON_CPU = {"provider_options": {"ModelFormat": "MLProgram", "MLComputeUnits": "CPUOnly"}}
ML_PROGRAM = {"provider_options": {"ModelFormat": "MLProgram"}}
FP16_PACKAGE = {"compute_precision": "float16"}

rejected = partial(Known, outcome="misplaced", message=FP16_REJECTED, observed=False)
REJECTED_AS_ML_PROGRAM = [
    rejected(f"{CORE_ML}<1.20"),
    # Compiled out of these by a mistyped macro: https://github.com/microsoft/onnxruntime/issues/26327
    rejected(f"{CORE_ML}>=1.22,<1.24"),
]
# The report's own model, which is not public, ran about 10 times faster. Nobody has timed this one on a device, so its
# ratios are recorded and are no gate.
AGAINST_CPU = Relative(at_most=None, case="large-fp32-on-cpu", runtime="onnxruntime")

on_core_ml = {"runtimes": [CORE_ML], "observed": False}
on_neural_engine = {"requires": NEURAL_ENGINE, "observed": False}

suite = Suite(
    issue="https://github.com/microsoft/onnxruntime/issues/17448",
    runtimes=["onnxruntime"],
    claim=Claim(runtime=CORE_ML, cases=["fp16-as-neural-network", "fp16-as-ml-program"]),
    cases=[
        # The CPU provider, to which the fp16 model falls back. The report found it less than 10% slower than fp32.
        SMALL.fp32("fp32-on-cpu"),
        SMALL.fp16(
            "fp16-on-x86-cpu",
            requires=X86,
            budgets=Relative(at_most=1.1, case="fp32-on-cpu"),
            known=Known("onnxruntime<1.23", outcome="slow"),
        ),
        SMALL.fp16("fp16-on-arm-cpu", requires=ARM, tolerance=SMALL.summed_in_half),
        SMALL.fp16(
            "fp16-on-apple-cpu",
            requires=APPLE_DEVICE,
            tolerance=SMALL.summed_in_half,
            budgets=Relative(at_most=1.1, case="fp32-on-cpu"),
            observed=False,
        ),
        SMALL.fp16("fp16-accurate-on-cpu", tolerance=SMALL.accurate_in_half),
        SMALL.uint8("uint8-on-cpu", budgets=Relative(at_most=None, case="fp32-on-cpu", seconds=0.5)),
        # The Core ML provider. NeuralNetwork is its default format.
        SMALL.fp32("fp32-as-neural-network", options=NEURAL_NETWORK_ON_CPU, placement=WHOLE, **on_core_ml),
        SMALL.fp32(
            "fp32-as-ml-program", options=ML_PROGRAM_ON_CPU, placement=WHOLE, requires=HAS_ML_PROGRAM, **on_core_ml
        ),
        SMALL.fp16(
            "fp16-as-neural-network",
            tolerance=SMALL.summed_in_half,
            placement=WHOLE,
            known=rejected(CORE_ML),
            **on_core_ml,
        ),
        SMALL.fp16(
            "fp16-falls-back-with-right-numbers",
            tolerance=SMALL.summed_in_half,
            placement=Placement(takes="none", partitions=0, fallback=["Conv", "Sigmoid", "Mul"], reason=FP16_REJECTED),
            **on_core_ml,
        ),
        SMALL.fp16(
            "fp16-as-ml-program",
            options=ML_PROGRAM_ON_CPU,
            tolerance=SMALL.summed_in_half,
            placement=WHOLE,
            known=REJECTED_AS_ML_PROGRAM,
            **on_core_ml,
        ),
        # Core ML without ONNX Runtime.
        SMALL.fp32("fp16-package-emulated", runtimes=["coreml:emulated"], options=FP16_PACKAGE),
        SMALL.fp32(
            "fp16-package",
            runtimes=["coreml"],
            options={**FP16_PACKAGE, "compute_units": "CPU_ONLY"},
            tolerance=SMALL.summed_in_half,
            observed=False,
        ),
        # Speed on a Neural Engine.
        LARGE.fp32("large-fp32-on-cpu", **on_neural_engine),
        LARGE.uint8("large-uint8-on-cpu", **on_neural_engine),
        LARGE.fp32(
            "large-fp32-as-neural-network",
            runtimes=[CORE_ML],
            tolerance=LARGE.summed_in_half,
            placement=WHOLE,
            budgets=[AGAINST_CPU, Relative(at_most=None, case="large-uint8-on-cpu", runtime="onnxruntime")],
            **on_neural_engine,
        ),
        LARGE.fp16(
            "large-fp16-as-ml-program",
            runtimes=[CORE_ML],
            options=ML_PROGRAM,
            tolerance=LARGE.summed_in_half,
            placement=WHOLE,
            budgets=AGAINST_CPU,
            known=REJECTED_AS_ML_PROGRAM,
            **on_neural_engine,
        ),
        LARGE.fp32(
            "large-fp16-package",
            runtimes=["coreml"],
            options=FP16_PACKAGE,
            tolerance=LARGE.summed_in_half,
            budgets=AGAINST_CPU,  # the package idles between predictions, while the CPU provider runs warm
            **on_neural_engine,
        ),
    ],
)


@pytest.mark.opgold
def test_fp16_file_is_about_half_the_size(opgold_target):
    result = opgold_target.run(SMALL.fp16("size", tolerance=SMALL.summed_in_half))
    ratio = result.details["converted_bytes"] / result.details["model_bytes"]
    finding = f"The fp16 file is {ratio:.0%} of the fp32 file"
    opgold_target.note(finding)
    assert 0.45 < ratio < 0.55, finding
