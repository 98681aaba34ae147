"""The C runner, built for this machine, with real and faulty builds of ONNX Runtime for it to open."""

import importlib.util
import subprocess
from functools import cache
from pathlib import Path

import numpy as np

from opgold import Onnx
from opgold.devices.native import build
from opgold.devices.native.cache import cached, digest
from opgold.devices.native.programs import absent_programs
from opgold.extend import Job
from support.needs import need

STANDINS = Path(__file__).parents[1] / "standins"


def headers():
    absent = [*build.absent_build_tools(), *build.absent_headers(), *absent_programs({"cc": "apt-get install gcc"})]
    need(not absent, " ".join(absent))
    return build.find_headers(print)


@cache
def host_runner(sanitised=False):
    options = {"OPGOLD_SANITISE": "ON", "CMAKE_BUILD_TYPE": "Debug"} if sanitised else {}
    return build.build_runner(headers(), options, print)


def host_library():
    spec = importlib.util.find_spec("onnxruntime")
    library = spec and min(Path(spec.origin).parent.rglob("libonnxruntime.*"), default=None)
    need(library, "onnxruntime 1.19 or later: pip install -U onnxruntime")
    return library


def standin_library(source, name, *flags):
    def compile_into(folder):
        subprocess.run(["cc", "-shared", "-fPIC", *flags, STANDINS / source, "-o", folder / name, "-ldl"], check=True)

    return cached(f"standin-{digest([STANDINS / source], *flags)}", compile_into) / name


def faulty_library():
    flags = (f"-I{headers()}", f'-DREAL_LIBRARY="{host_library()}"')
    return standin_library("faulty_onnxruntime.c", "libonnxruntime.so", *flags)


def job_for(text, inputs, model=None, **fields):
    return Job(Onnx(text, **(model or {})).build(inputs), inputs, **fields)


def negation(name="x", value=1.0, **fields):
    """A job that works, unless its input bears the name of a fault and the library is the faulty one."""
    return job_for(f"y = Neg({name})", {name: np.float32([value])}, **fields)
