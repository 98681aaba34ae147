"""The real ONNX Runtime, with faults that only a session's later runs show. $LATER names the fault."""

import importlib
import os
import sys
import time
from pathlib import Path

here = str(Path(__file__).parent)
sys.path[:] = [entry for entry in sys.path if entry != here]
del sys.modules["onnxruntime"]
real = importlib.import_module("onnxruntime")
FAULT = os.environ.get("LATER")


class InferenceSession(real.InferenceSession):
    def __init__(self, model, *arguments, **keywords):
        super().__init__(model, *arguments, **keywords)
        self.has_neg = b"Neg" in (model if isinstance(model, bytes) else Path(model).read_bytes())
        self.runs, self.first, self.first_inputs = 0, None, None

    def run(self, names, feeds, *more):
        outputs = super().run(names, feeds, *more)
        if not self.has_neg:
            return outputs
        self.runs += 1
        self.first = self.first or [each.copy() for each in outputs]
        if FAULT == "slow":
            time.sleep(1.05)
        if (FAULT, self.runs) in (("second", 2), ("third", 3)) or (FAULT == "tenth" and self.runs % 10 == 5):
            return [each + 1 for each in outputs]
        if (FAULT, self.runs) == ("abort", 2):
            os.abort()
        if (FAULT, self.runs) == ("refuse", 2):
            raise ValueError("the arena is spent")
        return self.first if FAULT == "stale" else outputs


real.InferenceSession = InferenceSession
