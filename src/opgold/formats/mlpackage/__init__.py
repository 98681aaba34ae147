"""Core ML's package: a folder that holds a model's protobuf and its weights."""
