"""A stand-in for Apple's ModelRunner app: its protocol, with numbers from opgold's emulator and made-up durations.

It is no evidence about Core ML. An input's name can choose a fault.
"""

import json
import os
import pickle
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from opgold.runtimes.coreml.emulator import evaluate
from opgold.worker.backend import Refused

HOME = Path.home()
SERVICE = HOME / "Documents/modelrunnerd"
LOAD_NS, PREDICTION_NS = 3_000_000, 20_000
CPU, ENGINE = {"cpu": {}}, {"neuralEngine": {"totalCoreCount": 16}}
models = {}
# All come with one code, and as Foundation describes them in the device's language.
ERRORS = {
    "garbled": "Invalid resource: the file is not there.",
    "unreadable": "The file “a.bin” couldn\u2019t be opened because you don\u2019t have permission to view it.",
    "full": "You can\u2019t save the file “a.bin” because the volume “User” is out of space.",
    "unlesbar": "Die Datei „a.bin“ konnte nicht geöffnet werden, da sie nicht existiert.",
    "undecodable": "The data couldn\u2019t be read because it is missing.",
    "no_array": "The operation couldn\u2019t be completed. (ModelRunner.LoadedModel.Error error 0.)",
    "declined": "The operation couldn\u2019t be completed. (com.apple.CoreML error 0.)",
}


def load(params, resource, _):
    function = pickle.loads((resource / "function").read_bytes())
    if function.inputs[0].name == "unloadable":
        raise Refused("Failed to build the model execution plan.")
    models[params["modelID"]] = function, params["computeUnits"]
    return {"duration": LOAD_NS, "isCached": False}


def misbehave(fault):
    if fault == "crashes" or (fault == "killed" and not (HOME / fault).exists()):
        (HOME / fault).touch()
        os.kill(os.getpid(), 9)
    if fault == "unplugs":
        import common

        mac = common.state()
        mac["devices"][0]["tunnel"] = "unavailable"
        common.save(mac)
    if fault in ERRORS:
        raise Refused(ERRORS[fault])
    if fault == "hangs":
        time.sleep(60)


def predict(params, resource, response):
    data, features = resource.read_bytes(), {}
    for name, tensor in params["inputs"].items():
        misbehave(name)
        dtype = np.dtype(tensor["dataType"].lower())
        strides = [stride * dtype.itemsize for stride in tensor["strides"]]
        features[name] = np.ndarray(tensor["shape"], dtype, data, tensor["storage"]["offset"], strides)
    outputs, storage = {}, b""
    for name, value in evaluate(models[params["modelID"]][0], features).items():
        padded = np.pad(value, [(0, 0)] * (value.ndim - 1) + [(0, 3)])  # as Core ML may pad its rows
        padded = np.ascontiguousarray(padded)
        outputs[name] = {
            "dataType": value.dtype.name.capitalize(),
            "shape": value.shape,
            "strides": [stride // value.itemsize for stride in padded.strides],
            "storage": {"offset": len(storage), "size": padded.nbytes},
        }
        storage += padded.tobytes()
    (response / "outputs.bin").write_bytes(storage)
    return {"outputs": outputs, "duration": PREDICTION_NS, "resource": "outputs.bin"}


def plan(params, *_):
    """The Neural Engine takes convolutions, and nothing else."""
    function, units = models[params["modelID"]]
    block = [
        {"program": {}},
        {"programFunction": {"data": {"name": "main"}}},
        {"programBlock": {"data": {"index": -1}}},
    ]
    infos = []
    for op in function.operations:
        supported = [CPU, ENGINE] if op.type == "conv" and units != "CPU_ONLY" else [CPU]
        path = {"components": [*block, {"programOperation": {"data": {"outputName": op.results[0].name}}}]}
        infos.append({"deviceUsage": {"supported": supported, "preferred": supported[-1]}, "path": path})
    return {"infos": infos}


def unload(params, *_):
    del models[params["modelID"]]
    return {}


def answer(request):
    method = {"Load": load, "Prediction": predict, "ComputePlan": plan, "Unload": unload}
    resource = SERVICE / "requests/resources" / request["id"] / request.get("resource", "")
    draft, reply = SERVICE / "draft", {"jsonrpc": "2.0", "id": request["id"]}
    draft.mkdir(exist_ok=True)
    try:
        result = method[request["method"].removeprefix("MLModelService.")](request["params"], resource, draft)
        reply |= {"result": {"modelID": request["params"]["modelID"], **result}, "resource": result.get("resource")}
    except Exception as error:
        reply["error"] = {"code": -32001, "message": str(error)}
    (draft / "message.json").write_text(json.dumps(reply))
    draft.rename(SERVICE / "responses" / request["id"])


def take(message):
    """Like Apple's, it passes over what it cannot decode, and lets a message stay if it cannot be removed."""
    request = json.loads(message.read_text())
    if {"id", "method"} <= request.keys():
        with suppress(OSError):
            message.unlink()
        with (HOME / "answered").open("a") as answered:
            print(request["id"], file=answered)
        answer(request)


time.sleep(120 if "STANDIN_NEVER_ACTIVE" in os.environ else 0)
for name in ("requests/messages", "requests/resources", "responses"):
    (SERVICE / name).mkdir(parents=True, exist_ok=True)
seen, last_request = set(), time.monotonic()  # so what an earlier launch left is taken again
while time.monotonic() - last_request < 120:  # so that it cannot long outlive a test that was killed
    time.sleep(0.01)
    if (HOME.parent / "front").read_text() == str(HOME):  # iOS suspends an app that is not in front
        for message in set(SERVICE.glob("requests/messages/*/message.json")) - seen:
            seen.add(message)
            take(message)
            last_request = time.monotonic()
