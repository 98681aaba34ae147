"""A script that has coremltools write .mlpackage folders into the folder that it is given.

Stored outputs come from numpy, or from coremltools' own evaluation of the same operations on constants.
"""

import gc
import sys
from pathlib import Path

import coremltools as ct
import numpy as np
from coremltools.converters.mil import Builder as mb
from coremltools.converters.mil import mil
from coremltools.optimize import coreml as optimize

gc.freeze()
FOLDER, RANDOM = Path(sys.argv[1]), np.random.default_rng(0)
FLOAT32 = {"compute_precision": ct.precision.FLOAT32}
X, WEIGHT = (RANDOM.uniform(-1, 1, shape).astype("f") for shape in ((2, 3, 4), (6, 64)))
ROW = RANDOM.uniform(-1, 1, (1, 64)).astype("f")


def convert(body, shapes, target=ct.target.iOS18, dtype=mil.types.fp32, **options):
    program = mb.program([mb.TensorSpec(shape, dtype) for shape in shapes], opset_version=target)(body)
    return ct.convert(program, minimum_deployment_target=target, skip_model_load=True, **options)


def save(name, model, inputs=None, outputs=None):
    (folder := FOLDER / name).mkdir()
    model.save(str(folder / "model.mlpackage"))
    if inputs:
        np.savez(folder / "inputs.npz", **inputs)
        np.savez(folder / "outputs.npz", **outputs)


def operations(x):
    positive, picks = mb.greater(x=x, y=0.0), np.int32([[2, 0], [1, 1]])
    large = mb.greater_equal(x=x, y=float(X[0, 0, 0]))
    results = [
        mb.gather(x=x, indices=picks, axis=1),
        mb.gather(x=x, indices=picks, axis=2, batch_dims=1),
        mb.gather_along_axis(x=x, indices=np.int32(np.argsort(X, 1)), axis=1),
        mb.slice_by_index(x=x, begin=[1, -1, 0], end=[2, 0, 3], stride=[1, -1, 2], end_mask=[False, True, False]),
        mb.slice_by_index(
            x=x,
            begin=[1, 2, 1],
            end=[0, 0, 3],
            begin_mask=[False, True, False],
            end_mask=[False, True, False],
            squeeze_mask=[True, False, False],
        ),
        mb.slice_by_size(x=x, begin=[0, 1, 1], size=[-1, 2, 2]),
        mb.tile(x=x, reps=[1, 2, 3]),
        mb.stack(values=[x, mb.sign(x=x)], axis=-1),
        mb.select(cond=mb.logical_xor(x=positive, y=mb.logical_not(x=large)), a=x, b=2.0),
        mb.select(cond=mb.logical_or(x=mb.less(x=x, y=-0.5), y=mb.logical_and(x=positive, y=large)), a=x, b=2.0),
        mb.floor_div(x=x, y=0.3),
        mb.cumsum(x=x, axis=1, reverse=True),
        mb.reduce_l2_norm(x=x, axes=[2]),
        mb.reduce_sum_square(x=x, axes=[0]),
        mb.reduce_prod(x=x, axes=[1]),
        mb.scaled_dot_product_attention(query=x, key=x, value=x),
        mb.scaled_dot_product_attention(query=x, key=x, value=x, attn_mask=np.tri(3, dtype=bool)),
        mb.scaled_dot_product_attention(query=x, key=x, value=x, attn_mask=X[0, :, :3]),
    ]
    return [mb.identity(x=each, name=f"y{index}") for index, each in enumerate(results)]


with mil.Function({}, opset_version=ct.target.iOS18):
    answers = {each.name: np.float32(each.val) for each in operations(mb.const(val=X))}
save("operations", convert(operations, [X.shape], pass_pipeline=ct.PassPipeline.EMPTY, **FLOAT32), {"x": X}, answers)


def dense(x):
    return mb.linear(x=x, weight=WEIGHT, name="y")


halved = convert(lambda x: mb.linear(x=x, weight=WEIGHT.astype("f2"), name="y"), [ROW.shape], dtype=mil.types.fp16)
save("float16", halved, {"x": ROW}, {"y": ROW @ WEIGHT.T})


def reshaped(x):
    """As a traced `x.view(len(x), 64)` is converted."""
    return dense(mb.reshape(x=x, shape=mb.concat(values=[mb.gather(x=mb.shape(x=x), indices=0), 64], axis=0)))


def deep(x):
    for _ in range(DEPTH):
        x = mb.linear(x=mb.abs(x=x), weight=SQUARE)
    return mb.identity(x=x, name="y")


DEPTH, SQUARE, answer = 36, np.linalg.qr(RANDOM.normal(size=(64, 64)))[0].astype("f"), ROW
for _ in range(DEPTH):
    answer = np.abs(answer) @ SQUARE.T
save("deep", convert(deep, [ROW.shape]), {"x": ROW}, {"y": answer})
save(
    "flexible",
    convert(
        reshaped,
        [(mil.get_new_symbol(), 64)],
        inputs=[ct.TensorType("x", (ct.RangeDim(1, 5), 64))],
        pass_pipeline=ct.PassPipeline.EMPTY,
        **FLOAT32,
    ),
)
save(
    "classifier",
    convert(dense, [ROW.shape], classifier_config=ct.ClassifierConfig(list("fedcba")), **FLOAT32),
    {"x": ROW},
    {"classLabel_probs": ROW @ WEIGHT.T},
)
np.save(FOLDER / "weight.npy", WEIGHT)

pixels = RANDOM.integers(0, 256, (1, 3, 4, 5), np.uint8)
image = ct.ImageType("x", pixels.shape, scale=0.5, color_layout=ct.colorlayout.BGR)
save(
    "image",
    convert(lambda x: mb.sqrt(x=x, name="y"), [pixels.shape], inputs=[image], **FLOAT32),
    {"x": pixels},
    {"y": np.sqrt(np.float32(pixels) / 2)},
)

for name, target, compress, how in (
    ("int8", ct.target.iOS16, optimize.linear_quantize_weights, optimize.OpLinearQuantizerConfig(mode="linear")),
    (
        "int4",
        ct.target.iOS18,
        optimize.linear_quantize_weights,
        optimize.OpLinearQuantizerConfig(mode="linear", dtype="int4", granularity="per_block", block_size=16),
    ),
    ("palette2", ct.target.iOS16, optimize.palettize_weights, optimize.OpPalettizerConfig(mode="uniform", nbits=2)),
    (
        "palette3",
        ct.target.iOS18,
        optimize.palettize_weights,
        optimize.OpPalettizerConfig(mode="uniform", nbits=3, granularity="per_grouped_channel", group_size=2),
    ),
):
    object.__setattr__(how, "weight_threshold", 100)
    model = compress(convert(dense, [ROW.shape], target, **FLOAT32), optimize.OptimizationConfig(how))
    (expanded,) = optimize.get_weights_metadata(optimize.decompress_weights(model), 100).values()
    assert not np.array_equal(expanded.val, WEIGHT)
    save(name, model, {"x": ROW}, {"y": ROW @ expanded.val.T})

save("negated", convert(lambda z: mb.mul(x=z, y=-1.0, name="y"), [(3,)], **FLOAT32))
functions = ct.utils.MultiFunctionDescriptor()
functions.add_function(str(FOLDER / "negated/model.mlpackage"), "main", "negate")
functions.add_function(str(FOLDER / "int4/model.mlpackage"), "main", "dense")
functions.default_function_name = "dense"
ct.utils.save_multifunction(functions, str(FOLDER / "functions.mlpackage"))
