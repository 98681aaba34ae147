"""opgold's own rule for what Apple's compiler rejects although coremltools' documentation allows it.

The compiler is closed, so the rule is drawn from reports, and a program that keeps to it may still be rejected:

- https://github.com/apple/coremltools/issues/2127: conv needs pad, strides and dilations, and neither convolution
  takes same_lower before iOS16.
- https://github.com/rustnn/rustnn/pull/103: both convolutions need those three, and groups.
"""

from __future__ import annotations

from opgold.runtimes.coreml.proto import Function

LABEL = "opgold's rule (drawn from reports; Apple's compiler did not run)"
_CONVOLUTIONS = ("conv", "conv_transpose")
_REQUIRED = ("pad", "strides", "dilations", "groups")
_IOS15 = "CoreML5"


def breaches(function: Function) -> list[str]:
    found = []
    for op in function.operations:
        if op.type in _CONVOLUTIONS:
            where = f"{op.type} {op.results[0].name}"
            found += [f"{where} lacks the parameter {name!r}" for name in _REQUIRED if not op.parameters.get(name)]
            pad_types = [function.constants.get(name) for name in op.parameters.get("pad_type", ())]
            if function.opset == _IOS15 and "same_lower" in pad_types:
                found.append(f"{where} has pad_type same_lower, which needs iOS16")
    return found
