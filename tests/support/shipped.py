"""Files as people ship them, made by their makers' own tools in a process of their own."""

import subprocess
import sys
import textwrap
from pathlib import Path

from support.wheels import need_wheel


def _python(source, *arguments):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source), *map(str, arguments)], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


def to_ort(*originals):
    """Each as NAME.ort beside it."""
    need_wheel("onnxruntime")
    source = """
        import sys, onnxruntime as ort
        for path in sys.argv[1:]:
            options = ort.SessionOptions()
            options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
            options.optimized_model_filepath = path.removesuffix("onnx") + "ort"
            ort.InferenceSession(path, options)
    """
    _python(source, *originals)
    return [path.with_suffix(".ort") for path in originals]


def make_packages(folder):
    """Those of `packages.py`."""
    need_wheel("coremltools")
    _python(Path(__file__).with_name("packages.py").read_text(), folder)
    return folder
