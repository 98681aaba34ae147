"""Qualcomm's NPU, the HTP: `onnxruntime:qnn`, which is a plugin with releases and a licence of its own.

Each session's trace must name the chip that was asked for. Releases before 2.4.0 do not say, and so are not run.
float16's tolerance holds only for the float nodes that the NPU took, and it approximates some functions more coarsely
than that allows: its Tanh of -1.52 is off by 0.0065, which is wrong.

The compiler's commonest reasons for leaving a node:

- "Cannot get shape": a dimension is dynamic in the model's file.
- "Failed to add node.": the chip refused its type or rank.
- "configured to not take Q nodes", or DQ nodes: by default the model's inputs and outputs are quantised on the CPU.
"""
