"""Finds a test's golden: in what was given, in the suite's store, or from the oracle or a reference runtime."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import onnx

from opgold.engine import jobs, own_oracle
from opgold.engine.cache import Memo
from opgold.engine.harness import Harness
from opgold.engine.run import Run
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.formats import find_format, fingerprint
from opgold.formats.onnx.graphs import peek
from opgold.golden.asking import Ask, exact_outputs
from opgold.golden.compare import all_nan_outputs, flat_outputs
from opgold.golden.movement import describe_move
from opgold.golden.reference import Golden, Reference, same_goldens
from opgold.golden.store import GoldenUnusable
from opgold.golden.unknown import Unknown, cannot_evaluate, may_be_random, why_unchecked
from opgold.sources.tests import Checking, Test, TestData
from opgold.suite.case import Refusal
from opgold.suite.failure import gist
from opgold.suite.target import Runtime
from opgold.worker.job import Tensors

_BY_ORACLE = ("onnx.reference", onnx.__version__)


def find(test: Test, harness: Harness) -> Golden | None:
    """None if the right behaviour is a refusal. It leaves out the outputs that have no known right answer."""
    if isinstance(test.case.expected, Refusal):
        return None
    data = harness.cache.data(test)
    return harness.cache.memo(test).once("golden", lambda: _vetted(_found(test, data, harness), test, data))


def reference(test: Test, golden: Golden, harness: Harness) -> Reference:
    original = harness.cache.data(test).original
    source = original.test if original else test
    data = harness.cache.data(source)
    return harness.cache.memo(test).once(
        "reference",
        lambda: Reference(
            data.model, data.inputs, golden, test.case.tolerance, test.ignored, ask_oracle(source, harness)
        ),
    )


def update(test: Test, harness: Harness) -> str | None:
    """Store the golden anew, and say how far it moved. Its last bits vary with the processor, so those do not count."""

    def store_if_changed() -> str | None:
        store, name, data = test.store, test.case.name, harness.cache.data(test)
        assert store
        fresh, sources = _vetted(_computed(test, data, harness), test, data).outputs, fingerprints(test, harness)
        try:
            if same_goldens(store.load(name, sources), fresh, test.case.tolerance):
                return None
        except GoldenUnusable:
            pass
        moved = describe_move(store.previous(name), fresh)
        harness.updated.add(store)
        store.save(name, sources, fresh)
        return moved

    return harness.cache.memo(test).once("update", store_if_changed)


def fingerprints(test: Test, harness: Harness) -> dict[str, str]:
    data = harness.cache.data(test)
    model = find_format(data.model.format).fingerprint(data.model)
    return {"model": model, "inputs": fingerprint.of_inputs(data.inputs)}


def start_oracle(test: Test, harness: Harness) -> None:
    """If the golden is going to need it, so that it starts while the runtime works."""
    data = harness.cache.data(test)
    if test.checking == Checking.NONE or data.golden:
        return
    if (model_format := find_format(data.model.format)).own_oracle:
        own_oracle.of(test, harness).start()
    elif model_format.oracle_reads:
        harness.oracle.start()


def why_useless(golden: Golden, run: Run) -> str | None:
    """Why this run cannot be compared with it at all."""
    if not golden.outputs and run.test.needs_golden and golden.unknown:  # a skip would be green
        raise OpgoldError(f"It ran, but has no golden. {gaps(golden)}")
    if not golden.outputs:
        return f"It ran, but was not checked. {gaps(golden) or '--ignore-output leaves no output.'}"
    if golden.made_by != (run.target.runtime.label, run.setting.version):
        return None
    from opgold.golden.oracle import is_own_work  # slow to import

    assert run.data
    if golden.source == "oracle" and is_own_work(peek(run.data.model)):
        return None
    return f"It ran, but the golden is {run.where}'s own answer. Give the right outputs."


def is_by_oracle(run: Run) -> bool:
    """The oracle is built on this runtime and may share its faults, so it cannot vouch for it."""
    return run.target.runtime.label == _BY_ORACLE[0]


def gaps(golden: Golden) -> str:
    return why_unchecked(golden.unknown)


def without_answer(run: Run, harness: Harness) -> Tensors:
    """Those of its outputs that are neither known nor random, which another run should therefore repeat."""
    known = find(run.test, harness) or Golden({}, "none")
    passed_over = {*known.outputs, *(name for name, why in known.unknown.items() if why.random), *run.test.ignored}
    return {name: value for name, value in run.outputs.items() if name not in passed_over}


def completed_by(run: Run, source: str, harness: Harness) -> Golden:
    """The golden, with this run's outputs in place of those that are neither known nor random."""
    known = find(run.test, harness) or Golden({}, source)
    random = {name: why for name, why in known.unknown.items() if why.random}
    if not (borrowed := without_answer(run, harness)):
        return known
    note = f"No right answer is known for {', '.join(borrowed)}, so it is compared with the baseline's outputs."
    return Golden({**known.outputs, **borrowed}, source, note=note, unknown=random, of_baseline=True)


def doubt_inputs(test: Test, refusal: str, harness: Harness) -> None:
    """A runtime has refused to run. It is not to blame if the oracle finds fault with the inputs too."""
    data = harness.cache.data(test)
    if test.needs_golden or (data.golden and not data.generated) or not find_format(data.model.format).oracle_reads:
        return  # somebody has said what is right
    for why in (value for value in exact(test, harness).values() if isinstance(value, Unknown)):
        said = f"{why.cause}, and the runtime says: {gist(refusal).rstrip('.')}."
        if data.generated and (why.misfit or why.undefined):
            raise BadInput(
                f"The generated inputs do not suit {test.id}: {said} Set them with --dim, --shape or --input."
            )
        if why.undefined:
            raise Unavailable(f"It may be refused: {said} Choose other inputs.")


def exact(test: Test, harness: Harness) -> Tensors:
    """The oracle's own answer, whatever the case expects: each output, or an `Unknown`."""
    return exact_outputs(ask_oracle(test, harness), harness.cache.data(test).model)


def ask_oracle(test: Test, harness: Harness) -> Ask:
    data, oracle, seconds = harness.cache.data(test), harness.oracle, test.case.timeout or harness.timeout
    answers = harness.cache.memo(test).once("answers", Memo)

    def ask(question: str, **arguments: Any) -> Any:
        def asked() -> Any:
            if find_format(data.model.format).own_oracle:
                return own_oracle.answer(test, harness, question, **arguments)
            return oracle.ask(question, data.model, data.inputs, seconds, test.limits.max_memory_mb, arguments)

        return asked() if arguments else answers.once(question, asked)

    return ask


def ask_ahead(tests: list[Test], harness: Harness) -> None:
    """One request for the exact answers of all. If it fails, each test asks for its own in its turn."""
    models = [(data.model, data.inputs) for data in map(harness.cache.data, tests)]
    memory_mb = min(test.limits.max_memory_mb for test in tests)
    with suppress(OpgoldError):
        for test, answer in zip(
            tests, harness.oracle.ask_each("exact", models, harness.timeout, memory_mb), strict=True
        ):
            harness.cache.memo(test).once("answers", Memo).put("exact", answer)


def _found(test: Test, data: TestData, harness: Harness) -> Golden:
    if data.golden:
        return _without_random(data.golden, test, data, harness)
    if not (test.store and test.has_stored_golden):
        return _computed(test, data, harness)
    _need_oracle(data)
    if harness.update_golden:
        update(test, harness)
    return Golden(test.store.load(test.case.name, fingerprints(test, harness)), "oracle", _BY_ORACLE)


def _computed(test: Test, data: TestData, harness: Harness) -> Golden:
    if find_format(data.model.format).own_oracle:
        return own_oracle.golden(test, harness)
    model_format = find_format(data.model.format)
    if test.needs_golden and (test.has_stored_golden or not model_format.reference_runtime):
        _need_oracle(data)
    if not model_format.oracle_reads:
        return _from_reference_runtime(test, data, harness)
    answer = exact(test, harness)
    unknown = {name: value for name, value in answer.items() if isinstance(value, Unknown)}
    if unknown and test.needs_golden:
        raise OpgoldError(f"{cannot_evaluate(unknown)}. Mend the model, or give the case an expected=.")
    outputs = {name: value for name, value in answer.items() if name not in unknown}
    return Golden(outputs, "oracle", _BY_ORACLE, unknown=unknown)


def _need_oracle(data: TestData) -> None:
    if not find_format(data.model.format).oracle_reads:
        raise BadInput(
            f"The oracle reads only ONNX, so this {data.model.format} case needs an expected="
            + (", or outputs stored beside its file." if data.model.path else ".")
        )


def _from_reference_runtime(test: Test, data: TestData, harness: Harness) -> Golden:
    model_format, why = find_format(data.model.format), "nothing here knows its right outputs"
    if not (label := model_format.reference_runtime):
        why += ", unless `opgold compare ORIGINAL.onnx` is given it"
    else:
        try:
            report, connection = jobs.run_on_host(test, Runtime.parse(label), data, harness)
        except Unavailable as error:
            if test.needs_golden:
                raise
            why += f" ({str(error).rstrip('.')})"
        else:
            if report.status == "ok":
                version = connection.setting.version
                note = f"No outputs were given, so it is compared with the reference kernels of {label} {version}."
                return Golden(report.outputs, f"{label} {version}", (label, version), note)
            why += f" ({label} ends in {report.status})"
    _, outputs = model_format.ports(data.model) or ((), ())
    return Golden({}, "none", unknown=dict.fromkeys([port.name for port in outputs] or ["its outputs"], Unknown(why)))


def _without_random(golden: Golden, test: Test, data: TestData, harness: Harness) -> Golden:
    """A user's stored outputs are one draw, which no other run need repeat."""
    readable = golden.given and find_format(data.model.format).oracle_reads
    if not (readable and may_be_random(peek(data.model))):
        return golden
    random = {name: why for name, why in exact(test, harness).items() if isinstance(why, Unknown) and why.random}
    outputs = {name: value for name, value in golden.outputs.items() if name not in random}
    return replace(golden, outputs=outputs, unknown=random)


def _vetted(golden: Golden, test: Test, data: TestData) -> Golden:
    """Without the outputs that are to be ignored, and only if a match with it would prove something."""
    if ignored := test.ignored:
        golden = replace(
            golden,
            outputs={name: value for name, value in golden.outputs.items() if name not in ignored},
            unknown={name: why for name, why in golden.unknown.items() if name not in ignored},
        )
    if not test.case.all_nan and (names := all_nan_outputs(golden.outputs)):
        cure = ", or set all_nan=True." if test.needs_golden else ", and give them with --input."
        raise BadInput(
            f"The golden of {names[0]!r} is all NaN, which would prove nothing. "
            f"Choose inputs that the model can handle{cure}"
        )
    if data.generated and (names := flat_outputs(golden.outputs)):
        note = f"With these inputs {', '.join(names)} is empty or one value throughout, which proves little."
        return replace(golden, note=" ".join(filter(None, (golden.note, note))))
    return golden
