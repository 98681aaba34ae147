"""A case's model, inputs and golden: made once, and shared by every target that runs it."""

import threading
from collections import OrderedDict
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import onnx

from opgold.engine.subjects import Material, Subject
from opgold.errors import BadInput, OpgoldError, Unavailable
from opgold.formats import convert, find_format, fingerprint
from opgold.formats.onnx.graphs import read_onnx
from opgold.golden.asking import exact_outputs
from opgold.golden.compare import all_nan_outputs, flat_outputs
from opgold.golden.reference import Golden, Reference, same_goldens
from opgold.golden.store import GoldenUnusable
from opgold.golden.unknown import Unknown, cannot_evaluate, may_be_random, why_unchecked
from opgold.suite.case import Refusal
from opgold.suite.verdicts import gist
from opgold.worker.job import Artifact, Tensors

if TYPE_CHECKING:
    from opgold.engine.core import Engine

_CACHE_BYTES = 64 << 20
_ENTRY_OVERHEAD = 16 << 10


class Prepared:
    def __init__(self, subject: Subject, material: Material, *, update: bool, timeout: float) -> None:
        self.subject, self.material, self._update, self._timeout = subject, material, update, timeout
        self.golden_written = False
        self._oracle_reads = find_format(material.model.format).oracle_reads
        self._lock = threading.RLock()
        self._memo: dict[object, Any] = {}

    def golden(self) -> Golden | None:
        """None if the right behaviour is a refusal. Raises `Unavailable` if no output of a user's model is known."""
        golden = self._answer()
        if golden and not golden.outputs:
            reasons = why_unchecked(golden.unknown) or "--ignore-output leaves no output."
            raise Unavailable(f"It ran, but was not checked. {reasons}")
        return golden

    def completed_by(self, outputs: Tensors, source: str) -> Golden:
        """The golden, with another run's outputs in place of those that are neither known nor random."""
        known = Golden({}, source)
        with suppress(Unavailable):
            known = self._answer() or known
        random = {name: why for name, why in known.unknown.items() if why.random}
        passed_over = {*known.outputs, *random, *self.subject.ignored}
        borrowed = {name: value for name, value in outputs.items() if name not in passed_over}
        if not borrowed:
            return known
        note = f"No right answer is known for {', '.join(borrowed)}, so it is held against the baseline's outputs."
        return Golden({**known.outputs, **borrowed}, source, note=note, unknown=random)

    @cached_property
    def reference(self) -> Reference:
        golden, material, subject = self._answer(), self.material, self.subject
        assert golden
        return Reference(material.model, material.inputs, golden, subject.case.tolerance, subject.ignored, self._ask)

    def doubt_inputs(self, refusal: str) -> None:
        """A runtime has refused to run. If the oracle does too, and opgold made up the inputs, they are at fault."""
        if self.material.generated and self._oracle_reads:
            for value in self._exact().values():
                if isinstance(value, Unknown) and value.misfit:
                    raise BadInput(
                        f"The generated inputs do not suit {self.subject.id}: {value.cause}, and the runtime says: "
                        f"{gist(refusal).rstrip('.')}. Set them with --dim, --shape or --input."
                    )

    def in_format(self, formats: tuple[str, ...]) -> Artifact:
        model, options = self.material.model, self.subject.case.options
        key = ("model", model.format if model.format in formats else formats[0])
        converted: Artifact = self._once(key, lambda: convert(model, formats, self.material.inputs, options))
        return converted

    def judges_itself(self, runtime: str, version: str) -> bool:
        """Whether the golden is this very runtime's own answer."""
        golden = self.golden()
        if golden is None or golden.made_by != (runtime, version):
            return False
        from opgold.golden.oracle import is_own_work

        return golden.source != "oracle" or not is_own_work(read_onnx(self.material.model, weights=False))

    @cached_property
    def fingerprints(self) -> dict[str, str]:
        model = self.material.model
        content = find_format(model.format).fingerprint(model)
        return {"model": content, "inputs": fingerprint.of_inputs(self.material.inputs)}

    @cached_property
    def size(self) -> int:
        model = self.material.model
        return (
            _ENTRY_OVERHEAD
            + 2 * len(model.data)
            + 2 * sum(getattr(each, "nbytes", 0) for each in self.material.inputs.values())
        )

    def _once(self, key: object, compute: Callable[[], Any]) -> Any:
        with self._lock:
            if key not in self._memo:
                try:
                    self._memo[key] = compute()
                except OpgoldError as error:
                    self._memo[key] = error
        if isinstance(self._memo[key], OpgoldError):
            raise self._memo[key].with_traceback(None)
        return self._memo[key]

    def _answer(self) -> Golden | None:
        golden: Golden | None = self._once("golden", self._find_golden)
        return golden

    def _find_golden(self) -> Golden | None:
        subject, model = self.subject, self.material.model
        if isinstance(subject.case.expected, Refusal):
            return None
        if self.material.golden:
            return self._checked(self._without_random(self.material.golden))
        if not self._oracle_reads:
            if subject.suite:
                raise BadInput(f"The oracle reads only ONNX, so this {model.format} case needs an expected=.")
            raise Unavailable("It ran, but nothing here knows its right outputs. Give them in test_data_set_0.")
        if subject.store is None:
            return self._from_oracle()
        if self._update:
            self._refresh_store()
        outputs = subject.store.load(subject.case.name, self.fingerprints)
        return self._checked(Golden(outputs, "oracle", ("onnx.reference", onnx.__version__)))

    def _ask(self, question: str, **more: Any) -> Any:
        from opgold.golden.oracle_process import answer_within  # slow to import; stored goldens do without
        from opgold.golden.questions import answer

        model, inputs = self.material.model, self.material.inputs
        if self.subject.suite or not self.subject.isolated:
            return answer(question, model, inputs, float("inf") if self.subject.suite else self._timeout, **more)
        return answer_within(question, model, inputs, self._timeout, self.subject.limits.max_memory_mb, **more)

    def _exact(self) -> Tensors:
        outputs: Tensors = self._once("exact", lambda: exact_outputs(self._ask, self.material.model))
        return outputs

    def _from_oracle(self) -> Golden:
        unknown = {name: value for name, value in self._exact().items() if isinstance(value, Unknown)}
        if unknown and self.subject.suite:
            from opgold.golden.oracle import OracleFailed

            raise OracleFailed(f"{cannot_evaluate(unknown)}. Mend the model, or give the case an expected=.")
        outputs = {name: value for name, value in self._exact().items() if name not in unknown}
        return self._checked(Golden(outputs, "oracle", ("onnx.reference", onnx.__version__), unknown=unknown))

    def _without_random(self, golden: Golden) -> Golden:
        """A user's stored outputs are one draw, which no other run need repeat."""
        model = self.material.model
        if not golden.given or model.format != "onnx" or not may_be_random(read_onnx(model, weights=False)):
            return golden
        random = {name: why for name, why in self._exact().items() if isinstance(why, Unknown) and why.random}
        outputs = {name: value for name, value in golden.outputs.items() if name not in random}
        return replace(golden, outputs=outputs, unknown=random)

    def _refresh_store(self) -> None:
        """Rewrite only what changed beyond tolerance: the last bits of a float vary with the processor."""
        store, name = self.subject.store, self.subject.case.name
        assert store
        fresh = self._from_oracle().outputs
        try:
            stored = store.load(name, self.fingerprints)
            if same_goldens(stored, fresh, self.subject.case.tolerance):
                return
        except GoldenUnusable:
            pass
        store.save(name, self.fingerprints, fresh)
        self.golden_written = True

    def _checked(self, golden: Golden) -> Golden:
        if ignored := self.subject.ignored:
            golden = replace(
                golden,
                outputs={name: value for name, value in golden.outputs.items() if name not in ignored},
                unknown={name: why for name, why in golden.unknown.items() if name not in ignored},
            )
        if not self.subject.case.all_nan and (names := all_nan_outputs(golden.outputs)):
            cure = ", or set all_nan=True." if self.subject.suite else ", and give them with --input."
            raise BadInput(
                f"The golden of {names[0]!r} is all NaN, which would prove nothing. "
                f"Choose inputs that the model can handle{cure}"
            )
        if self.material.generated and (names := flat_outputs(golden.outputs)):
            note = f"With these inputs {', '.join(names)} is empty or one value throughout, which proves little."
            return replace(golden, note=" ".join(filter(None, (golden.note, note))))
        return golden


class PreparedCache:
    """The most recently used cases, up to a size. Several threads may share it."""

    def __init__(self, *, update: bool = False) -> None:
        self._update = update
        self._entries: OrderedDict[object, Prepared] = OrderedDict()
        self._size = 0
        self._lock = threading.RLock()

    def get(self, subject: Subject, engine: "Engine") -> Prepared:
        key = (subject.case, subject.read)
        with self._lock:
            if key not in self._entries:
                self._entries[key] = Prepared(
                    subject, subject.material(engine), update=self._update, timeout=engine.timeout
                )
                self._size += self._entries[key].size
            self._entries.move_to_end(key)
            while self._size > _CACHE_BYTES and len(self._entries) > 1:
                self._size -= self._entries.popitem(last=False)[1].size
            return self._entries[key]
