"""ONNX Runtime's own operators, each defined by standard ones, so that the tolerance rule sees every step in it."""
