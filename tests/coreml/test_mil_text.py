"""Cases written directly in MIL."""

import numpy as np
import pytest

from opgold import Mil
from opgold.extend import BadInput
from opgold.formats.mil.program import Call, Program, Var

X = {"x": np.zeros((1, 2), np.float32)}


def test_the_text_becomes_builder_calls():
    text = """
        a, b = mb.split(x=x, num_splits=2, axis=-1)  # mb. is optional
        y = concat(values=(a, a), axis=0, interleave=False)
        """
    program = Program.from_artifact(Mil(text).build(X))
    assert program.calls == [
        Call("split", {"x": Var("x"), "num_splits": 2, "axis": -1}, ["a", "b"]),
        Call("concat", {"values": [Var("a"), Var("a")], "axis": 0, "interleave": False}, ["y"]),
    ]
    assert [port.name for port in program.outputs] == ["b", "y"]
    assert [port.name for port in Program.from_artifact(Mil(text, outputs=["a"]).build(X)).outputs] == ["a"]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (Mil(""), "is empty"),
        (Mil("y = relu(x=x"), "line 1"),
        (Mil("y = relu(x)"), "PARAMETER=VALUE"),
        (Mil("import os"), "Cannot read 'import os'"),
        (Mil("y = os.relu(x=x)"), "PARAMETER=VALUE"),
        (Mil("y = relu(x=x, name='z')"), "without name="),
        (Mil("y = relu(x=print('ran'))"), "is no name, number, text or list"),
        (Mil("y = relu(x=xx)"), "Did you mean 'x'?"),
        (Mil("x = relu(x=x)"), "defines 'x' twice"),
        (Mil("y.z = relu(x=x)"), "'y.z' is no name in MIL"),
        (Mil("y = relu(x=x)", outputs=["z"]), "Unknown output 'z'"),
        (Mil("y = relu(x=x)", edit={"relu": ["x"]}), "edit= takes"),
    ],
)
def test_a_mistake_is_explained(model, words):
    with pytest.raises(BadInput) as error:
        model.build(X)
    assert words in str(error.value)


def test_an_input_of_a_type_that_core_ml_lacks_is_explained():
    with pytest.raises(BadInput, match="'x' must be a tensor of float32"):
        Mil("y = relu(x=x)").build({"x": np.zeros(2, np.int64)})
