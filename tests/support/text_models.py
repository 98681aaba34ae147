"""Whole models in ONNX's text syntax, saved as a user's file would be."""

import onnx
from onnx import numpy_helper

from opgold.sources.paths import find_tests
from opgold.sources.user_models import UserOptions
from opgold.suite.inputs import materialise


def parse(text, opset=17, **weights):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "com.microsoft": 1, "local": 1]>'
    model = onnx.parser.parse_model(header + text)
    model.graph.initializer.extend(numpy_helper.from_array(array, name) for name, array in materialise(weights).items())
    return model


def save(path, text, opset=17, **weights):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(parse(text, opset, **weights).SerializeToString())
    return path


def data_of(path, **options):
    """What a command would read for this PATH and these options."""
    (test,) = find_tests([str(path)], UserOptions(**options)).tests
    return test.read()


def check(session, path, **arguments):
    (result,) = session.check(path, **arguments)
    return result
