"""ONNX: the format that suites are written in, that the oracle reads, and that the others are lowered from."""
