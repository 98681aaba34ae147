"""Says whose a wrong result is, the converter's or the runtime's, by having the converted model read independently."""

from dataclasses import replace

from opgold.engine import goldens, jobs
from opgold.engine.harness import Harness
from opgold.engine.run import Run
from opgold.errors import Unavailable
from opgold.formats import find_format
from opgold.golden.reference import Findings, Reference
from opgold.golden.unknown import Unknown
from opgold.sources.tests import TestData
from opgold.suite.mismatch import Cause, Mismatch
from opgold.suite.target import Runtime
from opgold.worker.job import Tensors


def attributed(found: Findings, run: Run, reference: Reference, harness: Harness) -> Findings:
    """The same findings. If a converter had a hand in them, each mismatch of the runtime's is looked at again."""
    product, converter = run.conversion.product, run.conversion.made_by
    own = run.target.runtime.spec.without_kernels
    if not (product or own) or not any(each.cause == Cause.RUNTIME for each in found.mismatches):
        return found
    if product:
        reader, outputs = _read(product, run, harness)
    else:
        assert run.data
        converter = f"{run.setting.runtime} {run.setting.version}'s converter"
        reader, outputs = _read_by(replace(run.target.runtime, chosen_variant=own), run.data, run, harness)
    again = reference.examine(outputs, run.arithmetic, run.conversion.halved)
    wrong = {each.output for each in again.mismatches if each.cause == Cause.RUNTIME}
    runtime = jobs.release(run.runner)

    def attribute(mismatch: Mismatch) -> Mismatch:
        name = mismatch.output
        if name in wrong and (name in outputs or (outputs and name not in run.outputs)):
            cause, whose = Cause.CONVERTER, f"The fault is {converter}'s: {reader} finds it in the converted model too"
        elif name in outputs and not again.unchecked:
            cause, whose = (
                Cause.RUNTIME,
                f"The fault is {runtime}'s: {reader} finds the converted model right",
            )
        else:
            cause, whose = Cause.EITHER, f"Nothing here can tell whether the fault is {converter}'s or {runtime}'s"
        return replace(mismatch, cause=cause, text=f"{mismatch.text}. {whose}")

    mismatches = (attribute(each) if each.cause == Cause.RUNTIME else each for each in found.mismatches)
    return replace(found, mismatches=tuple(mismatches))


def _read(product: TestData, run: Run, harness: Harness) -> tuple[str, Tensors]:
    """Who reads this format, and those of the outputs that it can give."""
    test, model_format = run.test, find_format(product.model.format)
    if model_format.oracle_reads:
        exact = goldens.exact(test.with_data(product), harness)
        return "the oracle", {name: value for name, value in exact.items() if not isinstance(value, Unknown)}
    label = model_format.evaluator or model_format.reference_runtime
    if not label or model_format.reference_runtime == run.runner.target.runtime.label:  # it would agree with itself
        return "", {}
    return _read_by(Runtime.parse(label), product, run, harness)


def _read_by(runtime: Runtime, data: TestData, run: Run, harness: Harness) -> tuple[str, Tensors]:
    try:
        report, connection = jobs.run_on_host(run.test, runtime, data, harness)
    except Unavailable:
        return "", {}
    return jobs.release(connection), report.outputs
