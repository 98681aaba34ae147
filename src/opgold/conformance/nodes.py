"""ONNX's node conformance cases."""

from dataclasses import dataclass
from pathlib import Path

import onnx

from opgold.conformance.cache import NodeCase, node_cases, unpack
from opgold.errors import Unavailable
from opgold.golden.reference import Golden
from opgold.sources.suite_files import CONFORMANCE
from opgold.sources.tests import TestData
from opgold.suite.case import Case, Claim, Suite, Tolerance
from opgold.suite.expectations import Expectations
from opgold.worker.job import Artifact, Tensors

_KNOWN = Expectations.read(Path(__file__).with_name("expectations.toml"))


@dataclass(frozen=True, eq=False)
class _Generated:
    """A model that brings its own inputs and answer."""

    case: NodeCase

    def build(self, inputs: Tensors) -> Artifact:
        return Artifact("onnx", unpack(self.case.content)[0])

    def read(self) -> TestData:
        if self.case.random:
            raise Unavailable("ONNX expects one draw of numpy's random numbers, which no runtime has to repeat.")
        model, inputs, outputs = unpack(self.case.content)
        made_by = ("onnx.reference", onnx.__version__) if self.case.by_reference else None
        return TestData(Artifact("onnx", model), inputs, Golden(outputs, f"onnx {onnx.__version__} test case", made_by))


suite = Suite(
    claim=Claim(),  # every case, since it is about no one bug
    cases=[
        Case(
            case.name,
            _Generated(case),
            known=_KNOWN.as_known(f"{CONFORMANCE}::{case.name}"),
            tolerance=Tolerance(rtol=case.rtol, atol=case.atol, steps=0),
            all_nan=True,  # the specification asks for it, in a few cases
            tags={"conformance": True, "operators": case.operators},
        )
        for case in node_cases()
    ],
)
