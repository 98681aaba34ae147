"""Writes small .tflite files with LiteRT's own schema, for what opgold's lowering never makes."""

import flatbuffers
import numpy as np

from support.wheels import need_wheel


def graph(tensors, operators, inputs, outputs):
    """A tensor is an array, or (shape, dtype[, scale, zero point]) with -1 for a dynamic axis.

    An operator is (name, inputs, output). A name that TFLite lacks is a custom operator.
    """
    return tensors, operators, inputs.split(), outputs.split()


def write_tflite(path, main=None, **signatures):
    """Signatures call their tensors as TensorFlow does: decode_x:0."""
    need_wheel("ai-edge-litert")
    from ai_edge_litert import schema_py_generated as schema

    def table(kind, **fields):
        made = getattr(schema, f"{kind}T")()
        vars(made).update(fields)
        return made

    def tensor(name, value):
        shape, dtype, *scale = (value.shape, value.dtype) if isinstance(value, np.ndarray) else value
        made = table("Tensor", name=name, shape=[abs(size) for size in shape], shapeSignature=list(shape))
        made.type = getattr(schema.TensorType, np.dtype(dtype).name.upper())
        if scale:
            made.quantization = table("QuantizationParameters", scale=scale[:1], zeroPoint=scale[1:])
        if isinstance(value, np.ndarray):
            made.buffer = len(model.buffers)
            model.buffers.append(table("Buffer", data=np.frombuffer(value.tobytes(), np.uint8)))
        return made

    def operator(name, inputs, output, at):
        code = getattr(schema.BuiltinOperator, name, schema.BuiltinOperator.CUSTOM)
        custom = name if code == schema.BuiltinOperator.CUSTOM else None
        codes = model.operatorCodes
        codes.append(table("OperatorCode", builtinCode=code, deprecatedBuiltinCode=min(code, 127), customCode=custom))
        made = table("Operator", opcodeIndex=len(codes) - 1, inputs=[*map(at, inputs.split())], outputs=[at(output)])
        if name in ("ADD", "MUL", "SUB"):
            made.builtinOptionsType = getattr(schema.BuiltinOptions, f"{name.title()}Options")
            made.builtinOptions = table(f"{name.title()}Options")
        return made

    model = table("Model", version=3, buffers=[table("Buffer")], operatorCodes=[], subgraphs=[], signatureDefs=[])
    for index, (key, (tensors, operators, inputs, outputs)) in enumerate((signatures or {None: main}).items()):
        at = list(tensors).index
        model.subgraphs.append(
            table(
                "SubGraph",
                tensors=[tensor(f"{key}_{name}:0" if key else name, value) for name, value in tensors.items()],
                operators=[operator(*each, at) for each in operators],
                inputs=[*map(at, inputs)],
                outputs=[*map(at, outputs)],
            )
        )
        if key:
            ins, outs = (
                [table("TensorMap", name=n, tensorIndex=at(n)) for n in sorted(side)] for side in (inputs, outputs)
            )
            model.signatureDefs.append(
                table("SignatureDef", signatureKey=key, subgraphIndex=index, inputs=ins, outputs=outs)
            )
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(builder.Output())
    return path
