"""Whatever the converter does not refuse gives the oracle's answer, and is what Samsung's schema reads."""

import numpy as np
import pytest

from opgold.extend import Unconvertible
from support.lite_random import KINDS, random_model
from support.lite_runs import converted
from support.needs import need
from support.right import right_outputs
from support.wheels import need_wheel

SEEDS = 8


def conversions(kind, dtype, seeds):
    made = []
    for seed in range(seeds):
        model, inputs = random_model(kind, dtype, seed)
        try:
            made.append((seed, model, inputs, converted(model, inputs)))
        except Unconvertible as refusal:
            named = {node.op_type for node in model.graph.node if f"convert {node.op_type} " in str(refusal)}
            assert named, refusal  # noqa: PT017
    return made


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int8"])
@pytest.mark.parametrize("kind", KINDS)
def test_no_conversion_is_silently_wrong(workers, kind, dtype):
    made = conversions(kind, dtype, SEEDS)
    assert len(made) >= 3, "refusing is no way to pass"
    for seed, model, inputs, artifact in made:
        ((name, want),) = right_outputs(model, inputs).items()
        allowed = {"f": 1e-5 * np.abs(want).max()}.get(want.dtype.kind, 0 if want.dtype == np.int64 else 1)
        for runtime in ("litert:reference", "litert:xnnpack"):
            report = workers.run(runtime, artifact, inputs)
            assert report.status == "ok", (seed, runtime, report.message)
            got = report.outputs[name]
            assert (got.dtype, got.shape) == (want.dtype, want.shape), (seed, runtime)
            assert np.abs(got.astype(float) - want).max() <= allowed, (seed, runtime)
            assert "DEQUANTIZE" not in report.details["operators"], seed


def plain(value):
    """A tree of a schema's objects as lists and dicts."""
    if hasattr(value, "__dict__"):
        return {name: plain(field) for name, field in vars(value).items()}
    return [plain(item) for item in value] if isinstance(value, list) else np.asarray(value).tolist()


def agree(circle, tflite):
    """Each schema has a few fields of its own."""
    if isinstance(circle, dict):
        return all(agree(circle[name], tflite[name]) for name in circle.keys() & tflite.keys())
    if isinstance(circle, list):
        return len(circle) == len(tflite) and all(map(agree, circle, tflite))
    return circle == tflite


@pytest.mark.parametrize("dtype", ["float32", "int8"])
def test_circle_schema_reads_back_the_model_that_litert_runs(dtype):
    need_wheel("ai-edge-litert")
    from ai_edge_litert import schema_py_generated as tflite_schema

    try:
        from circle_schema.v0_10.circle.Model import Model, ModelT
    except ImportError:
        need(False, "circle-schema: pip install '.[dev]'")
    for kind in KINDS:
        for _, model, inputs, tflite in conversions(kind, dtype, 2):
            data = converted(model, inputs, "circle").data
            assert Model.ModelBufferHasIdentifier(data, 0)
            circle = plain(ModelT.InitFromPackedBuf(data, 0))
            graph = circle["subgraphs"][0]
            assert [graph["tensors"][index]["name"].decode() for index in graph["inputs"]] == list(inputs)
            assert circle.pop("version") == 0
            assert agree(circle, plain(tflite_schema.ModelT.InitFromPackedBuf(tflite.data, 0)))
