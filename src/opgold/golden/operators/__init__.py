"""Operators that the oracle computes from the specification, where onnx.reference is wrong, slow or has none."""

from onnx.reference.op_run import OpRun

from opgold.golden.operators.classical import Normalizer, Scaler, ZipMap
from opgold.golden.operators.elementwise import Erf, Pow, Softsign
from opgold.golden.operators.normalising import (
    LRN,
    BatchNormalization,
    Hardmax,
    LayerNormalization,
    LogSoftmax,
    RMSNormalization,
    Softmax,
)
from opgold.golden.operators.quantised import (
    DequantizeLinear,
    DynamicQuantizeLinear,
    MatMulInteger,
    MayNarrow,
    QLinearConv,
    QuantizeLinear,
)
from opgold.golden.operators.recurrent import GRU, LSTM, RNN
from opgold.golden.operators.reductions import ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMean, ReduceSumSquare
from opgold.golden.operators.structure import (
    GridSample,
    Loop,
    OneHot,
    Optional,
    Resize,
    SequenceInsert,
    Slice,
    Squeeze,
    StringNormalizer,
    Unsqueeze,
)
from opgold.golden.operators.windows import AveragePool, Conv, ConvTranspose, LpPool, MaxPool

OVERRIDES: tuple[type[OpRun], ...] = (
    *(AveragePool, Conv, ConvTranspose, LpPool, MaxPool),
    *(BatchNormalization, Hardmax, LayerNormalization, LogSoftmax, LRN, RMSNormalization, Softmax),
    *(DequantizeLinear, DynamicQuantizeLinear, MatMulInteger, MayNarrow, QLinearConv, QuantizeLinear),
    *(Erf, Pow, Softsign),
    *(GRU, LSTM, RNN),
    *(GridSample, Loop, OneHot, Optional, Resize, SequenceInsert, Slice, Squeeze, StringNormalizer, Unsqueeze),
    *(Normalizer, Scaler, ZipMap),
    *(ReduceL2, ReduceLogSum, ReduceLogSumExp, ReduceMean, ReduceSumSquare),
)
# These two build on the reference's, so they cannot judge it.
INDEPENDENT = {operator.__name__ for operator in OVERRIDES if operator not in (GridSample, Resize)}
