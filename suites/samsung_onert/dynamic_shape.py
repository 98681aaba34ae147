"""onert must run a file with a dynamic axis at another size than the one that it stores.

The pull request taught onert's Python `infer()` to take each such size from its input. The C API and LiteRT are asked
to resize. onert 0.1.0, the first release, has it, so this guards a feature and tracks no failure.
"""

import flatbuffers
import numpy as np

from opgold import Case, Suite, uniform
from opgold.extend import Artifact


class Doubling:
    """y = x + x in TFLite's schema, with the shape [1, 4] and the shape signature [-1, 4]."""

    def build(self, inputs):
        out = flatbuffers.Builder()

        def table(**offsets):  # by slot, as in s0=
            out.StartObject(8)
            for slot, offset in offsets.items():
                out.PrependUOffsetTRelativeSlot(int(slot[1:]), offset, 0)
            return out.EndObject()

        def tables(*offsets):
            out.StartVector(4, len(offsets), 4)
            for offset in reversed(offsets):
                out.PrependUOffsetTRelative(offset)
            return out.EndVector()

        def numbers(*values):
            return out.CreateNumpyVector(np.int32(values))

        tensors = tables(*(table(s0=numbers(1, 4), s3=out.CreateString(name), s7=numbers(-1, 4)) for name in "xy"))
        operands, result, options = numbers(0, 0), numbers(1), table()
        out.StartObject(5)
        out.PrependUOffsetTRelativeSlot(1, operands, 0)
        out.PrependUOffsetTRelativeSlot(2, result, 0)
        out.PrependUint8Slot(3, 11, 0)  # AddOptions
        out.PrependUOffsetTRelativeSlot(4, options, 0)
        add = out.EndObject()
        graph = table(s0=tensors, s1=numbers(0), s2=numbers(1), s3=tables(add))
        codes, graphs, buffers = tables(table()), tables(graph), tables(table())  # ADD is the code 0
        out.StartObject(5)
        out.PrependUint32Slot(0, 3, 0)  # the version
        for slot, offset in ((1, codes), (2, graphs), (4, buffers)):
            out.PrependUOffsetTRelativeSlot(slot, offset, 0)
        out.Finish(out.EndObject(), b"TFL3")
        return Artifact("tflite", bytes(out.Output()))


def case(name, rows, **fields):
    return Case(name, Doubling(), inputs={"x": uniform(shape=(rows, 4))}, expected=lambda x: {"y": 2 * x}, **fields)


suite = Suite(
    issue="https://github.com/Samsung/ONE/pull/15205",
    runtimes=["onert"],
    cases=[
        case("python-api", 3, options={"onert_python_api": True}),
        case("resized", 3, runtimes=["onert", "litert"]),
        case("stored-size", 1),
    ],
)
