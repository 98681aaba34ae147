"""One engine serves all the questions that need no command line."""

import itertools

import pytest

from opgold.engine.core import Engine
from opgold.place import targets
from opgold.place.gate import Gate
from opgold.place.question import Question
from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions
from support.text_models import save


@pytest.fixture(scope="package")
def engine():
    with Engine() as engine:
        yield engine


@pytest.fixture
def place(engine, tmp_path):
    """The result for a model file, or for the text of a graph with these weights."""
    numbers = itertools.count()

    def place(model, on, *, options=None, sizes=None, release=None, opset=17, **weights):
        if isinstance(model, str):
            model = save(tmp_path / f"{next(numbers)}.onnx", f"g {model}", opset, **weights)
        given = UserOptions(runtime_options=options or {}, **({"sizes": sizes} if sizes else {}))
        (test,) = find_tests([str(model)], given).tests
        (accelerator,) = targets.named([on], [f"onnxruntime=={release}"] if release else [])
        return Question(test, given, Gate(), engine, tmp_path).put_to(accelerator)

    return place
