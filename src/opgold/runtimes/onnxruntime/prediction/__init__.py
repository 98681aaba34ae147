"""Predicts, on the host, what the Core ML and NNAPI providers would take of a model.

`offered` gets the graph that a provider is shown, `lists` the release's operators, `coreml` and `nnapi` add the
conditions in the providers' source, and `partitions` groups what they accept. The worker never imports this folder.
"""
