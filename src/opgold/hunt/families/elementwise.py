"""Single operators that work element by element."""

from opgold.hunt.draft import DTYPES, FLOATS, NUMBERS, SIGNED
from opgold.hunt.parts import FLAG, broadcast, element_type, operand, within
from opgold.hunt.terms import POSITIVE, Const, Input, Op, between, extreme, maybe, nonzero, one_of, shapes, whole_range

SHAPE = shapes(0, 4, empty=0.08)
signed, number, wild = Input(SHAPE, dtypes=SIGNED), Input(SHAPE, dtypes=NUMBERS), Input(SHAPE, extreme, DTYPES)
large = Input(SHAPE, between(-60, 60), FLOATS)
bits = Input(SHAPE, whole_range, NUMBERS)
integer = Input(SHAPE, whole_range, NUMBERS[3:])
other = operand(values=extreme)

TURNS = 1
PATTERNS = {
    "unary": Op("Abs Neg Sign Ceil Floor Round Relu Exp Sin Cos Sinh Cosh Atan Asinh Erf", signed),
    "saturating": Op("Sigmoid Tanh Softplus Softsign HardSwish Mish Erf Elu Selu Celu Gelu", large),
    "positive": Op("Sqrt Log Reciprocal", Input(SHAPE, POSITIVE)),
    "bounded": Op("Asin Acos Atanh Tan", Input(SHAPE, between(-0.9, 0.9))),
    "activation": one_of(
        Op("LeakyRelu Elu Selu Celu ThresholdedRelu", signed, alpha=maybe(0.1, 1.0, 2.5), gamma=maybe(0.5, 2.0)),
        Op("HardSigmoid", signed, alpha=maybe(0.5, -1.0), beta=maybe(0.0, 0.6)),
        Op("Gelu", signed, approximate=maybe("tanh", "none")),
        Op("Shrink", Input(SHAPE, dtypes=FLOATS), lambd=maybe(0.0, 1.5), bias=maybe(1.0, -0.5)),
        Op("PRelu", signed, operand(within)),
    ),
    "clip": Op("Clip", number, maybe(Const(fed=0.3)), maybe(Const(fed=0.3))),
    "arithmetic": one_of(Op("Add Mul", number, operand()), Op("Sub", signed, operand())),
    "division": one_of(
        Op("Div", number, operand(values=nonzero)),
        Op("Mod", number, operand(values=nonzero), fmod=1),
        Op("Div Mod", integer, operand(values=between(2, 100)), fmod=FLAG),
    ),
    "power": one_of(
        Op("Pow", Input(SHAPE, POSITIVE, FLOATS), Const(shape=broadcast, dtype=maybe("float32", "int32", "int64"))),
        Op("Pow", signed, Const((2, 0, 1, 3), broadcast, maybe("float32", "int64"), fed=0.3)),
        Op("Pow", Input(SHAPE, between(-1400, 1400), ("int64",)), Const(between(0, 6), broadcast)),
    ),
    "variadic": Op("Sum Mean Max Min", number, maybe(operand()), None),
    "extremes": one_of(Op("Max Min", wild, other), Op("Max Min", wild, other, operand(within, extreme))),
    "comparison": Op("Equal Less LessOrEqual Greater GreaterOrEqual", wild, other),
    "tests": Op("IsNaN IsInf", wild, detect_negative=FLAG, detect_positive=FLAG),
    "logic": one_of(
        Op("And Or Xor", Input(SHAPE, dtypes=("bool",)), operand()),
        Op("BitwiseAnd BitwiseOr BitwiseXor", bits, operand(values=whole_range)),
        Op("BitwiseNot", bits),
        Op("BitShift", bits, operand(values=between(0, 7)), direction=one_of("LEFT", "RIGHT")),
    ),
    "where": Op("Where", Const(shape=broadcast, dtype="bool", fed=0.7), wild, operand(within, extreme)),
    "cast": one_of(
        Op("Cast", Input(SHAPE, between(0, 100), (*NUMBERS, "bool")), to=element_type(*NUMBERS, "bool")),
        Op("Cast", signed, to=element_type(*SIGNED, "bool")),
        Op("Cast", integer, to=element_type(*NUMBERS[3:], "float32", "float64", "bool")),
    ),
}
