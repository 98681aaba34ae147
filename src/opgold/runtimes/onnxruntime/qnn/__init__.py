"""Qualcomm's NPU, the HTP: `onnxruntime:qnn`, which is a plugin with releases and a licence of its own."""
