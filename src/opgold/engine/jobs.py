"""Makes the job that a runtime gets for a test, with whatever conversion lies on the way, and runs it."""

from dataclasses import replace

import numpy as np

from opgold import formats
from opgold.engine import products, session
from opgold.engine.connections import Connection
from opgold.engine.harness import Harness
from opgold.engine.run import Conversion
from opgold.engine.schedule import Pair
from opgold.errors import BadInput, OpgoldError
from opgold.sources.tests import Test, TestData
from opgold.sources.user_models import model_of
from opgold.suite.target import Runtime, Target
from opgold.worker.job import Artifact, Job, Report


def make(test: Test, runtime: Runtime, harness: Harness) -> tuple[Job, Conversion]:
    """The same job each time that it is asked for, whatever the release or the device."""
    job, conversion = _alone(test, runtime, harness)
    if runtime.spec.runs_on:  # what a converter makes may depend on the inputs
        return job, conversion

    def for_session() -> Job:
        shared = session.with_company(job, test, harness, lambda other: _alone(other, runtime, harness)[0])
        return session.with_repeats(shared, test)

    return harness.cache.memo(test).once(("session", runtime.label, test.further), for_session), conversion


def _alone(test: Test, runtime: Runtime, harness: Harness) -> tuple[Job, Conversion]:
    memo, data = harness.cache.memo(test), harness.cache.data(test)

    def make_job() -> tuple[Job, Conversion]:
        source, conversion = memo.once("through", lambda: _through(test, data, harness))
        model = memo.once(runtime.spec.formats, lambda: _lowered(source, test, runtime))
        return _job(test, runtime, replace(source, model=model), harness), conversion

    return memo.once(("job", runtime.label), make_job)


def source_model(test: Test, harness: Harness) -> Artifact:
    """The test's model after its `through=`, in its own format."""
    return _through(test, harness.cache.data(test), harness)[0].model if test.case.through else model_of(test)


def run(job: Job, connection: Connection, harness: Harness, turn: Pair | None = None) -> Report:
    report = harness.schedule.report(connection, job, turn)
    if annotate := connection.target.runtime.spec.annotate:
        annotate(job, report)
    return report


def run_on_host(test: Test, runtime: Runtime, data: TestData, harness: Harness) -> tuple[Report, Connection]:
    connection = harness.connections.get(Target(runtime))
    return run(_job(test, runtime, data, harness), connection, harness), connection


def run_converted(converted: Report, test: Test, target: Target, harness: Harness) -> tuple[Report, Conversion]:
    """Run what the converter under test has made, on the runtime and the device that it is meant for."""
    data, conversion = _product(converted, harness.cache.data(test), harness.connections.get(target))
    runtime = target.runtime.runner
    connection = harness.connections.get(Target(runtime, target.device))
    job = session.with_repeats(_job(test, runtime, replace(data, model=_lowered(data, test, runtime)), harness), test)
    report = run(job, connection, harness)
    details = {**conversion.details, "ran_on": release(connection)}
    original = harness.cache.data(test).model
    flaw = products.flaw(data.model, original, data.inputs) if report.status in ("refused", "crash") else None
    unchanged = products.is_unchanged(data.model, original)
    conversion = replace(conversion, details=details, ran_on=connection, job=job, flaw=flaw, unchanged=unchanged)
    return replace(report, log=converted.log + report.log), conversion


def _through(test: Test, data: TestData, harness: Harness) -> tuple[TestData, Conversion]:
    """`through=` only makes the case's model. That converter is not under test, so its failure is an error."""
    if test.case.through is None:
        return data, Conversion()
    report, connection = run_on_host(test, Runtime.parse(test.case.through), data, harness)
    if report.converted is None:
        raise OpgoldError(f"{release(connection)} could not make this case's model: {report.message}")
    data, conversion = _product(report, data, connection)
    return data, replace(conversion, details={"through": release(connection), **conversion.details})


def _product(report: Report, original: TestData, converter: Connection) -> tuple[TestData, Conversion]:
    """A converter that lowers the precision may have lowered that of the inputs and outputs too."""
    assert report.converted
    model = formats.find_format(report.converted.format).unpacked(report.converted)
    sides = formats.find_format(model.format).ports(model) if report.precision else None
    halved = frozenset(port.name for side in sides or () for port in side if port.dtype == "float16")
    inputs = {name: value.astype("float16") if name in halved else value for name, value in original.inputs.items()}
    sizes = {"model_bytes": len(original.model.read()), "converted_bytes": len(report.converted.read())}
    product = replace(original, model=model, inputs=inputs)
    if products.lacks(report.precision, model):  # so it gets no allowance for that
        return product, Conversion(None, halved, sizes, product, release(converter), left_out=report.precision)
    return product, Conversion(report.precision, halved, sizes, product, release(converter))


def _lowered(data: TestData, test: Test, runtime: Runtime) -> Artifact:
    given, taken = data.model.format, runtime.spec.formats
    if not formats.can_take(taken, given):
        raise BadInput(
            f"{runtime.name} takes {' or '.join(taken)} models, and {test.id} is {given}. "
            f"Choose a runtime that takes it, such as --runtime {formats.find_format(given).usual_runtime}."
        )
    return formats.convert(data.model, taken, data.inputs, test.case.options)


def _job(test: Test, runtime: Runtime, data: TestData, harness: Harness) -> Job:
    spec = runtime.spec
    options = spec.prepare_options({name: value for name, value in test.case.options.items() if name in spec.options})
    threads, timeout = test.case.threads or 0, test.case.timeout or harness.timeout
    column_major = [name for name, value in data.inputs.items() if isinstance(value, np.ndarray) and value.flags.fnc]
    return Job(data.model, data.inputs, runtime.variant, options, threads, timeout, column_major=column_major)


def release(connection: Connection) -> str:
    return f"{connection.target.runtime.label} {connection.setting.version}"
