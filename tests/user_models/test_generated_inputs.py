"""Models that come with no inputs: what is made up for them is valid, and tries them properly."""

import numpy as np
import onnx
import pytest

from opgold import uniform
from opgold.extend import BadInput
from opgold.formats.generated_inputs import Sizes
from support.runs import run_opgold
from support.text_models import check, data_of, parse, save

ENCODER = """g (int64[batch,seq] ids, int64[batch,seq] attention_mask, int32[batch,seq] kinds)
    => (float[batch,seq,4] hidden, int64 kept) {
    same = Identity(ids) a = Gather(words, same) b = Gather(types, kinds) hidden = Add(a, b)
    kept = ReduceSum<keepdims=0>(attention_mask) }"""


@pytest.fixture
def encoder(tmp_path):
    return save(tmp_path / "a é.onnx", ENCODER, words=uniform(shape=(1000, 4)), types=uniform(shape=(2, 4)))


def inputs_of(path, **options):
    return data_of(path, **options).inputs


def test_indices_span_their_table_and_a_mask_pads_one_row(session, encoder):
    inputs = inputs_of(encoder)
    assert {value.shape for value in inputs.values()} == {(2, 16)}
    assert 0 <= inputs["ids"].min() < 200
    assert 800 < inputs["ids"].max() < 1000
    assert set(inputs["kinds"].flat) == {0, 1}
    assert inputs["attention_mask"].tolist() == [[1] * 16, [1] * 12 + [0] * 4]
    result = check(session, encoder)
    assert (result.outcome, result.golden) == ("ok", "oracle")
    assert "ids int64[2,16] (indices below 1000)" in result.notes[0]


def test_sizes_come_from_flags_and_from_given_inputs(encoder):
    def shapes(**options):
        return {value.shape for value in inputs_of(encoder, **options).values()}

    assert shapes(sizes=Sizes(dims={"seq": 5})) == {(2, 5)}
    assert shapes(sizes=Sizes(shapes={"kinds": (1, 7)})) == {(1, 7)}
    assert shapes(inputs=("ids=[[1, 2, 3]]",)) == {(1, 3)}
    with pytest.raises(BadInput, match="--dim seq=5 contradicts the input 'ids'"):
        shapes(inputs=("ids=[[1, 2, 3]]",), sizes=Sizes(dims={"seq": 5}))
    with pytest.raises(BadInput, match=r"does not fit 'ids', which is int64\[batch,seq\]"):
        shapes(sizes=Sizes(shapes={"ids": (3,)}))


def test_the_flags_reach_the_model_and_the_rerun_command(encoder):
    run = run_opgold("check", encoder, "--dim", "seq=3", "--shape", "ids=1x3", "--rtol", "0.5")
    assert run.status == 0, run.output
    assert "kinds int32[1,3]" in run.output
    flags = f"--dim=seq=3 --shape=ids=1x3 --rtol=0.5 --runtime onnxruntime=={run.record['version']}"
    assert run.record["rerun"].endswith(flags)


MODELS = {
    "image": ("g (float[n,c,h,w] x) => (float[n,2,h,w] y) { y = Conv(x, k) }", {"k": uniform(shape=(2, 5, 1, 1))}),
    "features": ("g (float[?,?] x) => (float[?,3] y) { y = MatMul(x, k) }", {"k": uniform(shape=(7, 3))}),
    "sum of sizes": (
        """g (float[b,past] old, float[b,1] new, float[b,"past + 1"] m) => (float[b,?] y) {
        all = Concat<axis=1>(old, new) y = Mul(all, m) }""",
        {},
    ),
    "lengths": (
        "g (float[time,b,2] x, int32[b] n) => (float[time,1,b,3] y) { y = RNN<hidden_size=3>(x, w, r, \"\", n) }",
        {"w": uniform(shape=(1, 3, 2)), "r": uniform(shape=(1, 3, 3))},
    ),
    "divisor": ("g (int32[40] a, int32[40] b) => (int32[40] y) { y = Div(a, b) }", {}),
    "logarithm": ("g (float x) => (float y) { y = Log(x) }", {}),
    "offset index": ("g (int64[40] i) => (float[40] y) { j = Add(i, i) y = Gather(t, j) }", {"t": [1.0, 2.0, 3.0]}),
    "strings": ('g (string[n] s) => (string[m] y) { y = StringNormalizer<locale="C">(s) }', {}),
    "bfloat16": ("g (bfloat16[n] x) => (bfloat16[n] y) { f = Cast<to=1>(x) e = Exp(f) y = Cast<to=16>(e) }", {}),
    "float16": ("g (float16[n,n] x) => (float16[n,n] y) { y = MatMul(x, x) }", {}),
    "empty": ("g (float[0] x, float[2] z) => (float[2] y, float[0] e) { y = Concat<axis=0>(x, z) e = Neg(x) }", {}),
    "sequence": ("g (seq(float[2]) s) => (seq(float[2]) y) { y = SequenceErase(s) }", {}),
    "optional": ("g (optional(float[2]) o) => (float[2] y) { y = OptionalGetElement(o) }", {}),
    "default": ("g (float[2] x, float[2] k) => (float[2] y) { y = Add(x, k) }", {"k": [1.0, 2.0]}),
    "branch and function": (
        """g (float[n] x, bool c) => (float[n] y) {
        y = If(c) <then_branch = t () => (float[n] a) { a = local.Twice(x) },
                   else_branch = e () => (float[n] b) { b = local.Twice<k=3.0>(x) }> }
        <domain: "local", opset_import: ["": 17]> Twice <k: float = 2.0> (v) => (w) {
        f = Constant<value_float: float = @k>() w = Mul(v, f) }""",
        {},
    ),
}  # fmt: skip


@pytest.mark.parametrize("name", MODELS)
def test_it_is_checked_with_no_flags(session, tmp_path, name):
    text, weights = MODELS[name]
    result = check(session, save(tmp_path / "m.onnx", text, **weights))
    assert (result.outcome, result.golden) == ("ok", "oracle"), result.message


def test_plain_integers_are_signed(tmp_path):
    values = inputs_of(save(tmp_path / "m.onnx", "g (int64[99] x) => (int64[99] y) { y = Abs(x) }"))["x"]
    assert (values.min(), values.max()) == (-9, 9)


def test_inputs_that_do_not_suit_are_not_the_runtimes_fault(session, tmp_path):
    path = save(tmp_path / "m.onnx", "g (float[n] x) => (float[7,3] y) { y = Reshape(x, s) }", s=[7, 3])
    result = check(session, path)
    assert (result.outcome, result.bad_input) == ("error", True)
    assert "--dim" in result.message
    assert check(session, path, dims={"n": 21}).outcome == "ok"
    assert check(session, path, inputs={"x": [1, 2]}).outcome == "refused"


def test_a_flat_output_is_said_to_prove_little(session, tmp_path):
    result = check(session, save(tmp_path / "m.onnx", "g (float[3] x) => (float[3] y) { y = Sub(x, x) }"))
    assert "proves little" in result.notes[-1]


def test_external_data_is_read_through_the_links_of_a_download_cache(session, tmp_path):
    model = parse("g (float[300] x) => (float[300] y) { y = Add(x, k) }", k=np.arange(300, dtype=np.float32))
    (tmp_path / "blobs").mkdir()
    onnx.save(model, tmp_path / "blobs/m.onnx", save_as_external_data=True, location="w é.bin")
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "w é.bin"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    for folder in ("blobs", "snapshot"):
        result = check(session, tmp_path / folder / "m.onnx")
        assert result.outcome == "ok", result.message
        assert result.outputs["y"][-1] > 297
