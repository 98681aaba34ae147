import io

import ml_dtypes
import numpy as np
import pytest

from opgold.extend import Artifact, Job
from opgold.worker import wire


def there_and_back(message):
    return wire.decode(io.BytesIO(b"".join(wire.encode(message))).read)


@pytest.mark.parametrize(
    "array",
    [
        np.float32(1.5).reshape(()),
        np.zeros((0, 3), np.int8),
        np.arange(6).reshape(2, 3).T,
        np.arange(3, dtype=">i4"),
        np.array([1.5, np.nan], ml_dtypes.bfloat16),
        np.array([-8, 7], ml_dtypes.int4),
        np.array([["é", ""], ["\n", "\0"]], object),
        np.array([True, False]),
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_tensors_cross_whole(array):
    back = there_and_back(
        Job(Artifact("onnx", b"\0model"), {"x": np.asarray(array), "many": [np.asarray(array), None]})
    )
    for copy in (back.inputs["x"], back.inputs["many"][0]):
        assert (copy.dtype.name, copy.shape, repr(copy.tolist())) == (
            array.dtype.name,
            array.shape,
            repr(array.tolist()),
        )
    assert back.model.data == b"\0model"


def test_users_keys_cannot_pass_for_the_formats_own():
    message = {"tensor": 0, "record": "Job", "bytes": {"map": 1}}
    assert there_and_back(message) == message
