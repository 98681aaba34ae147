"""Stands in for circle-interpreter or luci_eval_driver, whichever is its first argument.

It speaks their protocol and computes with LiteRT, so it shows nothing about luci's kernels. STANDIN_FAULT makes it
fail in one of the ways that they can, and STANDIN_DEBUG makes it ONE's default build, which catches no exception.
"""

import os
import signal
import sys
from pathlib import Path

name, *arguments = sys.argv[1:]
counts_inputs = name == "luci_eval_driver"
fault = os.environ.get("STANDIN_FAULT")


def stop(status, message):
    print(message, file=sys.stderr)
    sys.exit(status)


def throw(what):
    if not os.environ.get("STANDIN_DEBUG"):
        stop(255, f"ERROR: {what}")
    print(f"terminate called after throwing an instance of 'std::runtime_error'\n  what():  {what}", file=sys.stderr)
    os.abort()


def infer(model, input_prefix, output_prefix):
    import numpy as np
    from ai_edge_litert.interpreter import Interpreter

    from opgold.formats.lite.file import LiteFile
    from opgold.runtimes.litert.circle_as_tflite import as_tflite
    from opgold.worker.job import Artifact

    interpreter = Interpreter(model_content=as_tflite(LiteFile(Artifact("circle", path=model))))
    interpreter.allocate_tensors()
    inputs = interpreter.get_input_details()
    assert not counts_inputs or int(arguments[1]) == len(inputs)
    for number, each in enumerate(inputs):
        data = np.fromfile(f"{input_prefix}{number}", each["dtype"])
        interpreter.set_tensor(each["index"], data.reshape(each["shape"]))
    interpreter.invoke()
    for number, each in enumerate(interpreter.get_output_details()):
        data = interpreter.get_tensor(each["index"]).tobytes()
        Path(f"{output_prefix}{number}").write_bytes(data[:-1] if fault == "short" else data)
        if counts_inputs:
            Path(f"{output_prefix}{number}.shape").write_text(",".join(map(str, each["shape"])) or "1")


if fault == "library":
    stop(127, f"{name}: error while loading shared libraries: libluci_interpreter.so")
if arguments == ["--version"] and not counts_inputs:
    print("circle-interpreter version 1.30.1")
    sys.exit()
if len(arguments) != 3 + counts_inputs:
    stop(1, f"Usage: {name} MODEL ...")
if fault == "load":
    stop(1, f"ERROR: Failed to load '{arguments[0]}'")
if fault == "operator":  # as the interpreter is built
    throw("Unsupported operator: ARG_MAX")
if fault == "crash in load":
    os.kill(os.getpid(), signal.SIGSEGV)
if not Path(f"{arguments[-2]}0").exists():
    throw(f'Cannot open file "{arguments[-2]}0".\n')
if fault == "kernel":
    throw("luci-intp Add Unsupported type.")
if fault == "crash":
    os.kill(os.getpid(), signal.SIGSEGV)
if fault == "corruption":
    print("free(): invalid next size (fast)", file=sys.stderr)
    os.abort()
if fault == "hungry":
    scratch = b"x" * (300 << 20)
if fault != "silent":
    infer(arguments[0], *arguments[-2:])
