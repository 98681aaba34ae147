"""What a model should give, worked out as a suite would do it."""

from opgold.zoo import trace


def right_outputs(model, inputs):
    values = trace(model, inputs)
    return {output.name: values[output.name] for output in model.graph.output}
