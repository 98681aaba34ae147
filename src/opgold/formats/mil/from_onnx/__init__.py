"""Lowers ONNX to calls of coremltools' Builder. `graph` walks the model, and the other modules hold the operators."""
