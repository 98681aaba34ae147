"""Small models, as cases and as folders in the test-data layout."""

import onnx
from onnx import numpy_helper

from opgold import Onnx
from opgold.suite.inputs import materialise


def run_case(session, case, runtime="onnxruntime"):
    (result,) = session.check(case, runtime=runtime)
    return result


def write_folder(folder, model, inputs, outputs=None, data_set=0):
    inputs = materialise(inputs)
    data = folder / f"test_data_set_{data_set}"
    data.mkdir(parents=True)
    (folder / "model.onnx").write_bytes((Onnx(model) if isinstance(model, str) else model).build(inputs).data)
    for side, tensors in (("input", inputs), ("output", materialise(outputs or {}))):
        for index, (name, array) in enumerate(tensors.items()):
            onnx.save_tensor(numpy_helper.from_array(array, name), data / f"{side}_{index}.pb")
    return folder
