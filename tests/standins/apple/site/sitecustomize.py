"""Makes a Python believe that it is on a Mac, when this folder is on its PYTHONPATH.

In the worker that drives a device, coremltools is real but for `libcoremlpython`, whose compiler becomes a pickle.
"""

import os
import platform
import sys

platform.system = lambda: "Darwin"


def pretend_core_ml():
    import pickle
    import re
    import tempfile
    import types
    from pathlib import Path

    class Proxy:
        pass

    class ModelProxy:
        @staticmethod
        def compileModel(package):
            from opgold.runtimes.coreml import proto, rule

            function = proto.read_function(ct.utils.load_spec(package), Path(package, "Data/com.apple.CoreML"))
            for breach in rule.breaches(function):
                lacking = re.search(r"lacks the parameter ('\w+')", breach)
                words = f"Required param {lacking[1]} is missing" if lacking else breach
                raise RuntimeError(f'Error compiling model: "{words}".')
            compiled = tempfile.mkdtemp(suffix=".mlmodelc")
            Path(compiled, "function").write_bytes(pickle.dumps(function))
            return compiled

        @staticmethod
        def get_model_structure(compiled):
            operations = [
                plans.MLModelStructureProgramOperation({}, f"ios16.{op.type}", op.results, [], None)
                for op in pickle.loads(Path(compiled, "function").read_bytes()).operations
            ]
            main = plans.MLModelStructureProgramFunction([], plans.MLModelStructureProgramBlock([], operations, []))
            return plans.MLModelStructure(None, plans.MLModelStructureProgram({"main": main}), None)

    binding = sys.modules["coremltools.libcoremlpython"] = types.ModuleType("libcoremlpython")
    binding._MLModelProxy = ModelProxy
    for name in ("ComputePlan", "CPUComputeDevice", "GPUComputeDevice", "NeuralEngineComputeDevice"):
        setattr(binding, f"_ML{name}Proxy", Proxy)

    import coremltools as ct
    from coremltools.models import compute_plan as plans

    ct.models.utils._macos_version = lambda: (26, 0)
    ct.__file__ = f"{os.environ['STANDIN_MAC']}/coremltools/__init__.py"  # beside it, a Mac's wheel has ModelRunner
    sys.platform = "darwin"


if any('"variant": "remote"' in argument for argument in sys.orig_argv):
    pretend_core_ml()
