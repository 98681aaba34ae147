"""Samples as people save them."""

import numpy as np
import pytest

from opgold import OpgoldError
from opgold.accuracy.samples import find_samples
from opgold.formats.model_file import open_model
from opgold.sources.user_models import UserOptions
from support.shrunk import net_of

X = np.arange(24, dtype=np.float32).reshape(2, 1, 3, 4)
IDS = np.arange(8).reshape(2, 1, 4)
ONE = "y = Relu(x)", {"x": X}
TWO = "f = Cast<to=1>(ids) y = Add(x, f)", {"x": X, "ids": IDS}


def found(model, given, folder, flags=()):
    text, arrays = model
    path = net_of(text, {}, [{name: each[0] for name, each in arrays.items()}], folder).save()
    return find_samples(given, open_model(path), "model", UserOptions(inputs=flags), {})


def saved(files, folder):
    for name, value in files.items():
        (path := folder / "samples" / name).parent.mkdir(parents=True, exist_ok=True)
        np.savez(path, **value) if isinstance(value, dict) else np.save(path, value)
    return folder / "samples"


def assert_reads(samples, arrays):
    for name, want in arrays.items():
        np.testing.assert_array_equal(np.stack([each.read()[name] for each in samples.each]), want, strict=True)
    assert len({each.name for each in samples.each}) == len(samples.each)


@pytest.mark.parametrize(
    ("model", "files", "note"),
    [
        (ONE, {"2.npy": X[0, 0], "10.npy": X[1, 0]}, "a batch axis"),
        (ONE, {"all.npy": X}, ""),
        (ONE, {"all.npy": X[:, 0].astype(float)}, "from float64 to float32"),
        (ONE, {"all.npz": {"x": X, "label": [3, 4]}}, "Did not use the samples' label"),
        (ONE, {"all.npz": {"images": X}, "labels.npy": [3, 4]}, "Did not use labels.npy"),
        (ONE, {"cat/a.npy": X[0], "dog/a.npy": X[1], "dog/more/b.npy": X[1]}, "Did not use dog/more"),
        (TWO, {"all.npz": {"x": X, "ids": IDS.astype(np.int32)}}, "from int32 to int64"),
        (TWO, {"0.npz": {"arr_0": X[0], "arr_1": IDS[0]}, "1.npz": {"ids": IDS[1], "x": X[1]}}, ""),
        (TWO, {"a/x.npy": X[0], "a/ids.npy": IDS[0], "b/x.npy": X[1, 0], "b/ids.npy": IDS[1]}, "a batch axis"),
    ],
)
def test_each_way_gives_the_same_samples(model, files, note, tmp_path):
    samples = found(model, saved(files, tmp_path), tmp_path)
    assert_reads(samples, model[1])
    assert note in " ".join(samples.notes) if note else not samples.notes


@pytest.mark.parametrize(
    ("model", "files", "words"),
    [
        (ONE, {"a.npy": X[0].astype(np.uint8)}, r"a\.npy: the input 'x' is uint8"),
        (ONE, {"a.npy": X[0].astype(float) * 1e300}, "is float64"),
        (ONE, {"a.npy": X[0].swapaxes(1, 2)}, r"float32\[1,4,3\]"),
        (ONE, {"a.npy": X[0], "b.npy": X[:0]}, r"b\.npy: the input 'x' is float32\[0,"),
        (ONE, {"a.npz": {"image": X[0], "other": X[1]}}, "Unknown input 'image'"),
        (TWO, {"a.npz": {"x": X, "ids": IDS[0]}}, r"float32\[2,1,3,4\]"),
        (TWO, {"a.npy": X[0]}, "does not say which input"),
    ],
)
def test_what_would_take_a_guess_is_refused(model, files, words, tmp_path):
    with pytest.raises(OpgoldError, match=words):
        found(model, saved(files, tmp_path), tmp_path)


def test_python_may_give_a_stack_or_an_iterator_that_reuses_its_array(tmp_path):
    def reusing():
        array = np.empty_like(X[0])
        for array[:] in X:
            yield {"x": array}

    for given in (X, reusing()):
        assert_reads(found(ONE, given, tmp_path), {"x": X})


def test_a_flag_may_not_take_the_place_of_every_sample(tmp_path):
    with pytest.raises(OpgoldError, match="the samples would not be used"):
        found(ONE, saved({"all.npy": X}, tmp_path), tmp_path, ["x=1"])
