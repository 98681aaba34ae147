"""Rules 2 and 5: an element may be off by what rounding can do to it, and by no more."""

import ml_dtypes
import numpy as np
import pytest

from opgold import Tolerance, uniform
from opgold.golden.asking import OracleGaveUp
from opgold.golden.reference import Arithmetic, Golden, Reference
from opgold.golden.stochastic.sampled import SAMPLES, spread
from opgold.suite.inputs import materialise
from opgold.suite.mismatch import Cause
from support.rule import PLAIN, Judged
from support.text_models import parse

f16, f32 = np.float16, np.float32
LOWERED, HALF_SUMS = Arithmetic("float16"), Arithmetic(sums_in_float16=True)


def real(*shape, low=-1, high=1, dtype="float32"):
    return uniform(low, high, shape=shape, dtype=dtype)


@pytest.mark.parametrize(
    ("text", "x", "constants"),
    [
        ("a = Sub(x, k) y = Sigmoid(a)", real(2000), {"k": f32(8)}),
        ("a = Sub(x, k) y = Sigmoid(a)", real(2000), {"k": f32(19)}),  # a detector on a blank page
        ("a = Mul(x, k) s = Sigmoid(a) y = Log(s)", real(2000), {"k": f32(10)}),
        ("s = Sigmoid(x) y = Mul(x, s)", real(100, low=-12, high=-8), {}),
        ("y = Gelu(x)", real(4000, low=-9, high=9), {}),
        ("y = DFT(x)", real(1, 400, 1), {}),
        ("y = DFT(x)", real(1, 512, 1), {}),
        ("y = CumSum(x, k)", np.full(20000, 0.1, f32), {"k": np.array(0)}),
        ("t = Tanh(x) y = Cast<to=11>(t)", real(100), {}),
        ("a = Abs(x) b = Mul(a, k) y = Cast<to=2>(b)", real(4000, dtype="float16"), {"k": f16(255)}),
        ("h = Cast<to=10>(x) d = Sub(h, k) y = Cast<to=1>(d)", real(400, low=1, high=2), {"k": f16(1.5)}),
        ('y = Resize<mode="cubic">(x, "", "", k)', real(1, 1, 13, 37), {"k": np.array([1, 1, 20, 101])}),
        ('y = Resize<mode="cubic", antialias=1>(x, "", "", k)', real(5, 5, 5, 4), {"k": np.array([5, 5, 9, 9])}),
        ("y = GridSample(x, k)", real(1, 2, 50, 50), {"k": real(1, 20, 20, 2)}),
        (
            "m = MatMul(x, w) n = Mul(m, k) r = Relu(n) y = Add(r, r)",  # some are zero only just
            real(600, 16, dtype="float16"),
            {"w": real(16, 64, dtype="float16"), "k": f16(0.3)},
        ),
    ],
)
def test_a_healthy_run_is_right_and_a_gain_is_not(text, x, constants):
    judged = Judged(text, {"x": x}, opset=20, **constants)
    y = judged.on_onnxruntime()["y"]
    assert judged.verdict(y=y) == "ok"
    assert judged.verdict(y=y * 0.97 - 4e-6 * (y.dtype != np.uint8)) == "wrong"


def test_float64_is_held_to_the_type_that_a_normalisation_sums_in():
    judged = Judged("y = RMSNormalization(x, g)", {"x": real(8, dtype="float64")}, opset=23, g=np.ones(8))
    assert [judged.verdict(y=judged.golden["y"] * (1 + gain)) for gain in (1e-7, 1e-5)] == ["ok", "wrong"]


@pytest.mark.parametrize(
    ("dtype", "plain"), [("float64", 1e-10), ("float32", 1e-5), ("float16", 1e-3), ("bfloat16", 8e-3)]
)
def test_a_result_within_the_plain_bound_costs_no_noisy_run_and_gets_no_note(dtype, plain):
    x = np.array([1, 2, 4], getattr(ml_dtypes, dtype, dtype))
    judged = Judged("y = Neg(x)", {"x": x})
    found = judged.examine(y=-x.astype(np.float64) * (1 + 0.9 * plain))
    assert (found.mismatches, found.notes, ("spread", True) in judged.asked) == ((), (), False)
    assert judged.verdict(y=-x.astype(np.float64) * (1 + 3 * plain)) == "wrong"


@pytest.mark.parametrize(("dtype", "roundoff"), [("float32", 2.0**-24), ("float16", 2.0**-11), ("bfloat16", 2.0**-8)])
def test_a_cancellation_is_allowed_a_few_roundings_of_what_cancelled(dtype, roundoff):
    x = np.linspace(1.01, 1.2, 200).astype(getattr(ml_dtypes, dtype, dtype))
    judged = Judged("p = Mul(x, x) y = Sub(p, x)", {"x": x})
    y, square = judged.golden["y"].astype(np.float64), x.astype(np.float64) ** 2
    inexact = square.astype(x.dtype) != square
    bound = judged.reference.allowance("y", PLAIN).bound
    assert (bound > 2 * roundoff * square)[inexact].all()
    assert (bound < 8 * roundoff * square + 1e-5 * y + 3 * roundoff * y).all()


@pytest.mark.parametrize(
    ("text", "x", "least", "most"),
    [
        ("s = Sigmoid(x) y = Neg(s)", real(99, low=-15, high=-14), 3e-7, 1e-6),
        ("e = Exp(x) y = Sub(e, k)", real(99, low=1e-4, high=2e-4), 5e-7, 3e-6),
        ("y = Erf(x)", real(99, low=1e-4, high=2e-4), 6e-7, 2e-6),
        ("e = Add(x, k) y = Sub(e, k)", real(99, low=1e-9, high=2e-9, dtype="float64"), 1e-15, 4e-15),
        ("y = ReduceSum(x)", np.full(10**5, 1e-5, f32), 5e-4, 5e-3),
        ("y = ReduceSum(x)", real(10**5, low=0, high=2e-5), 3e-5, 1.5e-4),
        ("y = Mul(x, x)", real(99, low=1e-3, high=2e-3, dtype="float16"), 1e-7, 5e-7),
        ("y = Mul(x, x)", real(99, low=1e-25, high=2e-25), 1e-38, 3e-38),
        ("f = Floor(x) p = Mul(x, x) g = Floor(p) e = Add(f, g) y = Exp(e)", f16([0.9995, *[0.5] * 20]), 1e-3, 1.75),
    ],
)
def test_the_size_of_each_kind_of_allowance(text, x, least, most):
    bound = (
        Judged(text, {"x": x}, **({"k": np.ones((), materialise({"x": x})["x"].dtype)} if "k" in text else {}))
        .reference.allowance("y", PLAIN)
        .bound
    )
    assert least < np.median(bound) <= bound.max() < most


@pytest.mark.parametrize("shape", [(1,), (10,), (300, 400)])
def test_six_samples_give_a_bound_that_holds_and_is_not_huge(shape):
    random = np.random.default_rng(0)
    sigma = np.exp(random.normal(size=shape[-1]) * 3) * np.ones(shape)  # each column has a scale of its own
    trials = 1 + 400 // sigma.size
    bounds = [spread(np.zeros(shape), tuple(random.normal(size=(SAMPLES, *shape)) * sigma)) for _ in range(trials)]
    assert (np.abs(random.normal(size=np.shape(bounds))) * sigma <= bounds).mean() > 1 - 2 / (trials * sigma.size)
    assert 5 < np.median(bounds / sigma) < {1: 6.5, 10: 10.5, 400: 7.4}[shape[-1]]


def test_a_pass_that_needed_the_oracle_says_so():
    judged = Judged("y = Sigmoid(x)", {"x": f32([-9, -10])})
    (note,) = judged.examine(y=judged.golden["y"] + f32(5e-8)).notes
    assert note.startswith("y: 2 of 2 are off by up to 5e-08, which rounding inside the model explains")
    judged.examine(y=[1, 1])
    assert judged.asked == [("spread", True)]


def test_float16_beside_float32_excuses_only_what_it_feeds():
    judged = Judged("y = Exp(x) z = Neg(a)", {"x": real(64), "a": np.ones(2, f16)})
    assert judged.verdict(y=judged.golden["y"] * f32(1.0003)) == "wrong"


def test_a_cast_there_and_back_must_round():
    judged = Judged("e = Exp(x) h = Cast<to=10>(e) y = Cast<to=1>(h)", {"x": real(64)})
    assert judged.verdict(y=np.exp(judged.inputs["x"])) == "wrong"


def test_a_lowered_model_may_round_its_inputs_too():
    x = np.linspace(1, 2, 50, dtype=f32)
    judged = Judged("y = Sub(x, k)", {"x": x}, k=f32(1.3))
    y = x.astype(f16) - f16(1.3)
    assert [judged.verdict(LOWERED, y=y), judged.verdict(y=y), judged.verdict(LOWERED, y=y + 0.02)] == [
        "ok",
        "wrong",
        "wrong",
    ]


def test_only_a_target_that_says_so_may_sum_in_float16():
    judged = Judged("y = MatMul(x, w)", {"x": real(16, 576, dtype="float16")}, w=real(576, 16, dtype="float16"))
    w = uniform(-1, 1, shape=(576, 16), dtype="float16").draw("w")
    y = np.cumsum(judged.inputs["x"][:, :, None] * w, 1, f16)[:, -1]
    assert [judged.verdict(y=y), judged.verdict(HALF_SUMS, y=y), judged.verdict(HALF_SUMS, y=y * 1.1)] == [
        "wrong",
        "ok",
        "wrong",
    ]
    assert "sums in float16" in judged.examine(HALF_SUMS, y=y).notes[0]


def test_a_scale_and_a_shift_may_become_a_batch_norm():
    scale = f32([0.7, 1.3]).reshape(2, 1, 1)
    judged = Judged("m = Mul(x, k) y = Sub(m, k)", {"x": real(1, 2, 4, 4, low=0.99, high=1.01)}, k=scale)
    lost = [judged.inputs["x"] * scale * (1 - share) - scale for share in (5e-6, 3e-5)]
    assert [judged.verdict(y=y) for y in lost] == ["ok", "wrong"]


def test_a_count_is_exact():
    judged = Judged("s = ReduceSum(x) y = Cast<to=7>(s)", {"x": np.ones(50000, f32)})
    assert judged.verdict(y=[49999]) == "wrong"


BODY = "p = Mul(x, x) q = Sub(p, x)"


@pytest.mark.parametrize(
    "text",
    [
        f"""y = If(yes) <then_branch = a () => (float16[40] q) {{ {BODY} }},
            else_branch = b () => (float16[40] n) {{ n = Neg(x) }}> }}""",
        f"""l = Loop(one, yes) <body = b (int64 i, bool c) => (bool d, float16[40] q) {{ d = Identity(c) {BODY} }}>
            y = Squeeze(l) }}""",
        """y = Scan(x) <num_scan_inputs = 1,
            body = b (float16 e) => (float16 q) { p = Mul(e, e) q = Sub(p, e) }> }""",
        """s = SequenceConstruct(x) m = SequenceMap(s) <body = b (float16[40] e) => (float16[40] q)
            { p = Mul(e, e) q = Sub(p, e) }> y = ConcatFromSequence<axis = 0>(m) }""",
        f"""y = local.F(x) }} <domain: "local", opset_import: ["": 17]> F (x) => (q) {{ {BODY} }}""",
    ],
    ids=["If", "Loop", "Scan", "SequenceMap", "function"],
)
def test_nodes_in_a_body_round_and_overflow_as_others_do(text):
    model = parse("g (float16[40] x) => (float16[40] y) { " + text, yes=np.array(True), one=np.array(1))
    x = np.linspace(1.01, 1.2, 40, dtype=f16)
    judged = Judged(model, {"x": x})
    assert [judged.verdict(y=x * x - x), judged.verdict(y=x * x - x + f16(0.02))] == ["ok", "wrong"]
    (mismatch,) = Judged(model, {"x": np.full(40, 256.25, f16)}).examine(y=np.full(40, np.inf)).mismatches
    assert mismatch.cause == Cause.OVERFLOW


def test_each_item_of_a_sequence_has_its_own_allowance():
    judged = Judged("s = Sigmoid(x) y = SequenceConstruct(x, s)", {"x": f32([-9, -10])})
    x, s = judged.golden["y"]
    assert [judged.verdict(y=[x, s + f32(off)]) for off in (5e-8, 5e-6)] == ["ok", "wrong"]


VARIANCE = "p = Mul(x, x) a = ReduceMean<axes=[1]>(p) m = ReduceMean<axes=[1]>(x) b = Mul(m, m) v = Sub(a, b) "


def test_a_value_that_float32_cannot_know_is_unchecked():
    judged = Judged(VARIANCE + "y = Identity(v)", {"x": real(16, 64, low=999.5, high=1000.5)})
    assert [judged.verdict(y=judged.golden["y"] * each) for each in (1, 0, 0.9, 1000)] == [
        "ok",
        "unchecked",
        "unchecked",
        "wrong",
    ]


def test_so_is_one_that_stands_beside_sound_values():
    judged = Judged(VARIANCE + "y = Concat<axis=1>(x, v)", {"x": real(16, 64, low=999.7, high=1000.3)})
    y = judged.golden["y"].copy()
    y[:, -1] = 0
    assert judged.verdict(y=y) == "unchecked"


def test_so_is_a_row_that_a_mask_has_swallowed():
    judged = Judged("a = Add(x, m) y = Softmax(a)", {"x": real(2, 8, low=-3, high=3)}, m=f32([[0], [-1e9]]))
    assert judged.verdict(**judged.on_onnxruntime()) == "unchecked"


@pytest.mark.parametrize(
    "text",
    [
        "a = Mul(x, k) y = Tanh(a)",
        "a = Sub(x, shift) g = Sigmoid(a) y = Mul(g, gain)",
        "e = Exp(x) m = Mul(e, k) q = QuantizeLinear(m, s) y = DequantizeLinear(q, s)",
    ],
)
def test_so_is_one_that_is_smaller_than_its_allowance(text):
    judged = Judged(text, {"x": real(50, low=0.1, high=0.2)}, k=f32(1e-7), s=f32(1e-7), shift=f32(20), gain=f32(80))
    assert judged.verdict(y=np.zeros(50)) == "unchecked"


def test_an_oracle_that_gives_up_makes_nothing_green():
    def ask(question, **arguments):
        raise OracleGaveUp("the oracle ran out of time")

    judged = Judged("y = Sigmoid(x)", {"x": f32([-9, -10])})
    reference = Reference(judged.model, judged.inputs, Golden(judged.golden, "oracle"), Tolerance(), (), ask)
    near, far = (reference.examine({"y": judged.golden["y"] * f32(gain)}, PLAIN) for gain in (1.00005, -1))
    assert "ran out of time" in near.unchecked[0]
    assert (len(near.mismatches), len(far.mismatches)) == (0, 1)


def test_the_data_is_at_fault_only_if_the_runtime_agrees_with_the_oracle():
    x = f32([1, 2])
    for stored in (f32([5, 6]), f32([1, np.nan]), f32([1, 2, 3])):
        judged = Judged("y = Neg(x)", {"x": x}, stored={"y": stored})
        assert [judged.examine(y=y).mismatches[0].cause for y in (-x, x * 9)] == [Cause.DATA, Cause.RUNTIME]


def test_stored_outputs_may_have_rounded_the_other_way():
    x = f32([-9, -10])
    exact = Judged("y = Sigmoid(x)", {"x": x}).golden["y"]
    judged = Judged("y = Sigmoid(x)", {"x": x}, stored={"y": exact + f32(2e-7)})
    assert [judged.verdict(y=exact - f32(off)) for off in (2e-7, 2e-6)] == ["ok", "wrong"]


@pytest.mark.parametrize("text", ["y = MatMul(x, w)", "t = Transpose(w) y = Gemm<transB=1>(x, t)"])
def test_a_sum_that_climbs_before_it_cancels_may_be_added_in_order(text):
    random = np.random.default_rng(0)
    x = random.normal(1, 0.1, (2, 2048)).astype(np.float32)
    w = (random.random((2048, 8)) * np.repeat([[1], [-1]], 1024, 0)).astype(np.float32)
    judged, in_order = Judged(text, {"x": x}, w=w), np.cumsum(x[:, :, None] * w, 1, np.float32)[:, -1]
    assert judged.verdict(y=in_order) == "ok"
    assert judged.verdict(y=in_order + 0.02) == "wrong"


@pytest.mark.parametrize("other", [1e9, np.inf, np.nan])
def test_the_partial_sums_of_one_row_do_not_set_the_bound_of_another(other):
    random = np.random.default_rng(0)
    x, w = random.normal(0, 1, (2, 256)).astype(np.float32), random.normal(0, 1, (256, 64)).astype(np.float32)
    bounds = [Judged("y = MatMul(x, w)", {"x": x * np.float32([[1], [k]])}, w=w) for k in (1, other)]
    alone, beside = (np.median(each.reference.allowance("y", Arithmetic()).bound[0]) for each in bounds)
    assert alone / 2 < beside < alone * 2


@pytest.mark.parametrize("text", ["y = Mul(x, gain)", "y = LayerNormalization(x, gain)"])
def test_a_factor_too_small_for_float16_may_become_its_smallest_step(text):
    """As in MiniLM's last layer, once coremltools has converted it."""
    x, gain = np.ones((1, 256), f32), np.ones(256, f32)
    x[0, 0], gain[0] = 16, 1e-32
    judged = Judged(text, {"x": x}, gain=gain)
    y, first = judged.golden["y"], np.eye(1, 256)
    assert [judged.verdict(LOWERED, y=y + steps * 16 * 2.0**-24 * first) for steps in (1, 20)] == ["ok", "wrong"]


def test_a_scattered_sum_may_round_as_its_terms_do():
    constants = {"at": np.int64([0, 0]), "u": np.float32([-1.3153720, 2.8625202])}
    judged = Judged('y = ScatterElements<reduction="add">(x, at, u)', {"x": np.float32([-1.5418574, 1])}, **constants)
    y = judged.on_onnxruntime()["y"]
    assert [judged.verdict(y=each) for each in (y, y + np.float32([1e-5, 0]))] == ["ok", "wrong"]


def test_a_lowered_quantiser_divides_in_float16():
    """-1 / 0.023 is -43.48, which float16 makes a tie. -0.5 / 0.023 is far from one."""
    x = {"x": f32([-1, -0.5, *[0] * 6])}
    judged = Judged("y = QuantizeLinear(x, s, z)", x, opset=23, s=f32(0.023), z=np.uint8(235))
    y, (tie, clear) = judged.golden["y"], np.eye(2, 8)
    assert np.rint(f16(-1) / f16(0.023)) + 235 == y[0] - 1
    assert [judged.verdict(each, y=y - tie) for each in (LOWERED, PLAIN)] == ["ok", "wrong"]
    assert [judged.verdict(LOWERED, y=each) for each in (y + tie, y - clear, y + clear)] == ["wrong"] * 3


def test_a_rounded_coordinate_costs_as_much_in_a_volume_as_in_an_image():
    """Column 2 of 3 lies at 14 / 3, where these two neighbours cancel."""
    x = np.zeros((1, 1, 2, 1, 7), f32)
    x[..., 4:6] = -2, 1.001
    text = 'y = Resize<mode="linear", coordinate_transformation_mode="asymmetric">(x, "", "", k)'
    judged = Judged(text, {"x": x}, k=np.int64([1, 1, 4, 1, 3]))
    slipped = judged.golden["y"] + f32([0, 0, 3.001 * np.spacing(f32(14 / 3)) * 2])
    verdicts = [judged.verdict(y=each) for each in (judged.on_onnxruntime()["y"], slipped, slipped + 3e-5)]
    assert verdicts == ["ok", "ok", "wrong"]


def test_the_mean_of_two_elements_rounds():
    constants = {"k": f32([-2.5, 0.25]), "b": f32([-2.5004146, 1.2645142])}
    judged = Judged("y = LayerNormalization(x, k, b)", {"x": f32([[-0.70680857, -0.6009831]])}, **constants)
    y = judged.on_onnxruntime()["y"]
    assert [judged.verdict(y=each) for each in (y, y + f32([3e-5, 0]))] == ["ok", "wrong"]
