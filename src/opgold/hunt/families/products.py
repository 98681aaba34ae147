"""Matrix products, alone and with the scales, biases and Transposes that optimisers fold into them."""

from typing import Any

from opgold.hunt.draft import FLOATS, Draft, Unfit, Value
from opgold.hunt.families.windows import batch_norm
from opgold.hunt.parts import (
    activation,
    broadcast,
    last_size,
    last_two_swapped,
    operand,
    reshaping,
    scalar,
    transposed,
    within,
)
from opgold.hunt.terms import Const, Input, Op, given, maybe, nonzero, one_of, shapes, usually


def right_side(d: Draft, x: Value) -> list[int]:
    if not x.rank:
        raise Unfit
    batch = [d.rng.choice([1, size]) for size in x.shape[:-2]] or [2]
    matrix = [x.shape[-1], d.size([1, 2, 3, 4, 8])]
    return d.rng.choice([matrix, matrix, matrix, [*batch, *matrix], matrix[:1]])


def left_side(d: Draft, x: Value) -> list[int]:
    return [*d.draw(shapes(0, 2), x)[:1], x.shape[max(x.rank - 2, 0)]]


def matmul(x: Any) -> Op:
    return Op("MatMul", x, Const(shape=right_side, fed=0.35))


def gemm(x: Any, flip_weights: bool = False) -> Op:
    def sides(d: Draft, x: Value) -> dict[str, Any]:
        if x.rank != 2:
            raise Unfit
        flip_a, flip_b, columns = d.rng.randint(0, 1), d.rng.randint(0, 1), d.size([1, 2, 3, 4])
        rows, inner = x.shape[:: -1 if flip_a else 1]
        shape = [columns, inner] if flip_b else [inner, columns]
        weights = (
            Op("Transpose", Input(shape[::-1]), perm=maybe([1, 0])) if flip_weights else Const(shape=shape, fed=0.3)
        )
        offsets = one_of([columns], [columns], [1, columns], [rows, 1], [rows, columns], [], [1])
        return {"transA": flip_a, "transB": flip_b, "B": weights, "C": maybe(Const(shape=offsets))}

    return Op("Gemm", x, more=sides, alpha=usually(None, 0.5, 2.0), beta=usually(None, 0.0, 2.0))


def contraction(d: Draft, _: Value) -> Op:
    """Any equation over four letters, some of which may have a size of one or none."""
    sizes = {letter: 0 if d.chance(0.05) and not d.scope.plain else d.size([1, 2, 3, 4]) for letter in "ijkl"}
    factors = ["".join(d.rng.choices("ijkl", k=d.rng.randint(1, 3))) for _ in range(d.rng.choice([1, 2, 2, 2, 3]))]
    used = sorted(set("".join(factors)))
    kept = "".join(d.rng.sample(used, d.rng.randint(0, len(used))))
    first, *others = ([sizes[letter] for letter in each] for each in factors)
    return Op("Einsum", Input(first), *map(operand, others), equation=f"{','.join(factors)}->{kept}")


a, matrix = Input(shapes(1, 4, empty=0.04)), Input(shapes(2, 2, empty=0.04), dtypes=FLOATS)
flipped = transposed(Input(shapes(2, 4)), one_of(last_two_swapped, lambda d, x: [*range(1, x.rank), 0]))
factor = one_of(scalar(2, 1, -1), Const(nonzero, usually((), last_size, broadcast)))
bias = Const(shape=usually(last_size, broadcast, within), fed=0.2)
biased = Op("Add", matmul(a), bias)
cube = Input([3, 3, 3])

TURNS = 3
PATTERNS = {
    "matmul": matmul(Input(shapes(1, 4, empty=0.25))),
    "gemm": gemm(Input(shapes(2, 2, empty=0.2), dtypes=FLOATS)),
    "einsum": one_of(
        Op(
            "Einsum", cube, equation=one_of("ijk->kij", "iij->j", "iji->ij", "...i->...", "kji", "iii->i", "i...->...i")
        ),
        Op(
            "Einsum",
            cube,
            operand([3, 3, 3]),
            equation=one_of("bij,bjk->bik", "...ij,...kj->...ik", "ijk,kji->", "abc,cde", "iij,jkk->ik", "ijk,ijk->kj"),
        ),
    ),
    "contraction": contraction,
    "transpose-matmul": matmul(usually(flipped, Op("Cast", flipped, to=1))),
    "matmul-transpose": one_of(Op("MatMul", Const(shape=left_side, fed=0.7), flipped), transposed(matmul(a))),
    "scale-matmul": one_of(matmul(Op("Mul Div", a, factor)), Op("Mul Div", matmul(a), factor)),
    "scale-weights": Op("MatMul", Const(shape=left_side, fed=0.7), Op("Mul Div", a, factor)),
    "matmul-add": one_of(biased, activation(biased), Op("Reshape", biased, more=reshaping)),
    "transpose-matmul-add": Op("Add", matmul(transposed(matrix)), bias),
    "matmul-batch-norm": batch_norm(usually(matmul(matrix), gemm(matrix), Op("Reshape", matmul(matrix), [0, -1, 1]))),
    "gemm-transpose": one_of(gemm(transposed(matrix)), transposed(gemm(matrix)), gemm(matrix, flip_weights=True)),
    "gemm-after": one_of(activation(gemm(matrix)), Op("Sum Add", gemm(matrix), operand())),
    "attention": given(
        [Op("MatMul", cube, transposed(Input([3, 3, 3]), [0, 2, 1]))],
        lambda scores: matmul(Op("Softmax", Op("Add", Op("Div Mul", scores, factor), operand()), axis=usually(-1, 1))),
    ),
}
