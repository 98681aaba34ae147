"""Whether a shipped model is close enough to its original, and which layer is to blame if it is not.

`study` runs both on the `samples`, and `golden/fidelity.py` gives the outputs' figures, to which `floors` adds what
those would hide. For ONNX models, `graph` reads how each value is held, `lineup` pairs the values of the two into
layers, `probes` makes the models that show them, and `layers` measures them. `causes` and `cures` speak of the culprit.
`text` and `function` are the two ways out.
"""
