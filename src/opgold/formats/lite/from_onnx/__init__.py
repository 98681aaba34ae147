"""The one path from ONNX to TFLite and Circle, whose files differ only in their identifier and version.

`source` reads the ONNX graph, `lowering` walks it with the rules in `operators` and `windows`, `program` holds the
result, and `pack` writes it. Images are NHWC in the file; the artifact's meta tells the runtime which to transpose.

Shapes are fixed to those of the inputs. It converts these, and refuses anything else by node and attribute:

- Conv: 2-D, with constant weights, and a `group` of 1 or the number of input channels.
- MaxPool, AveragePool: 2-D, with no dilations or indices. With `count_include_pad=0`, SAME or VALID padding only.
- Gemm, MatMul: by a constant matrix, with `alpha` and `beta` of 1 and one bias for each column.
- Add, Sub, Mul, Softmax along one axis, Sigmoid, Tanh, Relu, and Clip to 0..6, -1..1 or from 0.
- Always in float: Div, Max, Min, Pow, Abs, Ceil, Cos, Elu (`alpha` 1), Exp, Floor, HardSwish, LeakyRelu, Log, Neg,
  Reciprocal, Round, Sin, Sqrt.
- Pad (constant, not negative), ArgMax (no `select_last_index`), ReduceMean, GlobalAveragePool, Concat.
- Reshape, Flatten, Squeeze, Unsqueeze, Transpose, Identity and Constant, with constant shapes and axes.
- QuantizeLinear, DequantizeLinear: uint8 and int8, and int32 for a bias, without blocks.

An integer kernel's activations have one type and one scale. Its int8 weights are symmetric and may have a scale for
each output channel; uint8 weights have one. AveragePool keeps its input's scale and zero point. The output scale of
Softmax and Sigmoid is at least 1/256, and that of Tanh at least 1/128.
"""

from opgold.formats.lite.from_onnx import operators, windows
from opgold.formats.lite.from_onnx.lowering import Lowering
from opgold.formats.lite.from_onnx.pack import pack
from opgold.formats.lite.from_onnx.source import Source
from opgold.formats.onnx.graphs import read_onnx
from opgold.worker.job import Artifact, Tensors

RULES = {**operators.RULES, **windows.RULES}


def convert(model: Artifact, inputs: Tensors, format: str) -> Artifact:
    program = Lowering(Source(read_onnx(model), inputs), RULES).lower()
    return Artifact(format, pack(program, format), meta={"channels_last": program.channels_last})
