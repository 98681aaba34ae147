"""ONNX Runtime's own format, which its mobile builds load: an optimised graph in a FlatBuffer."""
