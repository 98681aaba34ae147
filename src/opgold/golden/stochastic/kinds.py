"""ONNX's operators, by how they round. One that is not named here is taken to be of many steps."""

from opgold.golden.arithmetic import SELECTING

MEASURING = {"Shape", "Size", "SequenceLength", "OptionalHasElement", "EyeLike"}  # they read no element
# Each result is one of the inputs' elements, or a constant, so nothing is rounded.
MOVING = {
    *SELECTING,
    *("Abs", "Neg", "Clip", "Max", "Min", "ReduceMax", "ReduceMin", "GlobalMaxPool", "Where", "Dropout", "Trilu"),
    *("GatherElements", "GatherND", "Scatter", "ScatterElements", "ScatterND", "TensorScatter", "ReverseSequence"),
    *("CenterCropPad", "Compress", "MaxUnpool", "OneHot", "Unique", "Constant", "ConstantOfShape", "ThresholdedRelu"),
    *("SequenceAt", "SequenceConstruct", "SequenceEmpty", "SequenceErase", "SequenceInsert", "SplitToSequence"),
    *("ConcatFromSequence", "Optional", "OptionalGetElement", "ZipMap", "ArrayFeatureExtractor", "TopK", "BitCast"),
}
ROUNDED_ONCE = {
    *("Add", "Sub", "Mul", "Div", "Sqrt", "Reciprocal", "Mod", "LeakyRelu", "PRelu", "Shrink"),
    *("Cast", "CastLike", "DequantizeLinear", "DynamicQuantizeLinear"),
}
# Runtimes approximate these, to an absolute error.
APPROXIMATED = {
    *("Sigmoid", "Tanh", "Erf", "Sin", "Cos", "Tan", "Asin", "Acos", "Atan", "Log"),
    *("Sinh", "Cosh", "Asinh", "Acosh", "Atanh"),
}
# These pass through a value near one, as in exp(x) - 1.
OFFSET = {"Elu", "Celu", "Selu", "Softplus", "HardSigmoid"}
EXPONENTIAL = {"Exp", "Pow", "Sinh", "Cosh"}  # their exponent is rounded on its way
OF_APPROXIMATED = {"LSTM", "GRU", "RNN", "BlackmanWindow", "HammingWindow", "HannWindow"}  # made of such functions
GATED = {"Gelu", "Mish", "Swish", "HardSwish"}  # x times such a function
ELEMENTWISE = {
    *(ROUNDED_ONCE | APPROXIMATED | GATED | OFFSET) - {"DynamicQuantizeLinear"},
    *("Exp", "Pow", "Softsign", "And", "Or", "Xor", "Not"),
}
SQUASHING = {"Sigmoid", "Softplus", *GATED}  # a result near zero means "off"
FLAT_IN_PART = {"Relu", "Clip", "Max", "Min", "HardSigmoid", "HardSwish", "Shrink", "ThresholdedRelu"}

PRODUCTS = {"Conv", "ConvTranspose", "DeformConv", "Einsum", "Gemm", "MatMul"}
COUNTING = {"ReduceSum", "ReduceL1", "ReduceSumSquare", "CumSum", "Sum", *PRODUCTS}  # exact on small whole numbers
SUMS = {
    *COUNTING,
    *("ReduceMean", "ReduceL2", "ReduceProd", "Mean", "AveragePool", "GlobalAveragePool", "LpPool", "GlobalLpPool"),
}
ALONG_AXIS = {"LayerNormalization", "RMSNormalization", "LpNormalization"}
CENTRING = {"LayerNormalization", "InstanceNormalization", "GroupNormalization", "MeanVarianceNormalization"}
NORMALISING = ALONG_AXIS | CENTRING
STASHING = {"LayerNormalization", "RMSNormalization", "GroupNormalization"}  # their stash_type says what they sum in
SQUARING = {*NORMALISING, "ReduceL2", "LRN"}

ROUNDING = {"Floor", "Ceil", "Round", "Sign"}
COMPARING = {"Equal", "Greater", "GreaterOrEqual", "Less", "LessOrEqual"}
RANKING = {"ArgMax", "ArgMin", "TopK"}
REARRANGING = {"Identity", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "Transpose", "Slice"}  # they repeat no element

OF_FEW_STEPS = {"BatchNormalization", "HardSigmoid", "HardSwish"}
# Their rounding is known from their result, so their inputs get no noise.
OF_ONE_STEP = {
    *(MOVING | ELEMENTWISE | SUMS) - OF_FEW_STEPS,
    *("Softmax", "LogSoftmax", "ReduceLogSum", "ReduceLogSumExp", "DFT", "STFT", "Resize", "Upsample", "Range"),
    *("TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor", "Binarizer", "LabelEncoder", "Imputer"),
}
