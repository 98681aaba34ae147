"""For iOS17, coremltools wraps a batched gather_nd's negative index by the size of the wrong axis."""

import numpy as np

from opgold import Case, Known, Mil, Suite, uniform


def case(name, indices, **fields):
    return Case(
        name,
        Mil("y = mb.gather_nd(x=x, indices=indices, batch_dims=1)"),
        inputs={"x": uniform(shape=(2, 5)), "indices": np.int32(indices)},
        expected=lambda x, indices: {"y": np.take_along_axis(x, indices, 1)[:, 0]},
        options={"minimum_deployment_target": "iOS17"},
        **fields,
    )


suite = Suite(
    issue="https://github.com/apple/coremltools/pull/2794",
    runtimes=["coreml:emulated"],
    cases=[
        case("negative", [[-1], [-2]], known=Known("coreml:emulated>=9", outcome="wrong", mismatch="values")),
        case("positive", [[4], [3]]),
    ],
)
