"""How coarse a file's arithmetic is. A kernel with integer weights and float results quantises its input too."""

from opgold.formats import Layers
from opgold.formats.lite.file import TENSOR_TYPES, LiteFile

# CONV_2D, DEPTHWISE_CONV_2D, FULLY_CONNECTED, TRANSPOSE_CONV and BATCH_MATMUL, then SVDF and the RNNs and LSTMs.
_PRODUCTS = {3, 4, 9, 67, 126, 27, 16, 24, 35, 44, 46, 52}
_SHAPE = 77
_FLOAT = TENSOR_TYPES.index("float32")
_FEW_BITS = {TENSOR_TYPES.index(name) for name in ("int8", "uint8", "int4")}


def layers_of(file: LiteFile) -> Layers:
    types = [tensor.scalar(1, "b") for tensor in file.graph.tables(0)]
    fed: set[int] = set()
    products = 0
    for operator in file.graph.tables(3):
        inputs, results = [each for each in operator.numbers(1, "i") if each >= 0], operator.numbers(2, "i")
        if (code := file.codes[operator.scalar(0, "I")]) == _SHAPE or not results:
            continue
        is_float_product = code in _PRODUCTS and types[results[0]] == _FLOAT
        products += is_float_product
        if fed.intersection(inputs) or (is_float_product and any(types[each] in _FEW_BITS for each in inputs)):
            fed.update(results)
    outputs = zip(file.outputs, file.graph.numbers(2, "i"), strict=True)
    return Layers(products, {port.name for port, index in outputs if index in fed})
