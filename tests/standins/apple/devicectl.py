"""A stand-in for devicectl. An app's container is a scratch folder, and launching runs its Linux build there.

On a device, the folders that devicectl makes belong to root. Here they are read-only, even to an app run by root.
"""

import json
import os
import sys

from common import ROOT, leave, parse, save, state

_COPY = ("--device", "--domain-type", "--domain-identifier", "--source", "--destination")
_LOCKED = "Unable to launch {} because the device was not, or could not be, unlocked."
_UNTRUSTED = (
    "Unable to launch {} because it has an invalid code signature, inadequate entitlements or its profile has not "
    "been explicitly trusted by the user."
)
_GONE = "CoreDeviceService was unable to locate a device matching the requested device identifier."
_NO_PROCESS = (
    "The process identifier of the launched application could not be determined. It may have already terminated."
)
_BROKEN = "An error occurred while communicating with a remote process."
_AS_THE_APPS_USER = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.getuid() == 0 else []


class Failed(Exception):
    """Arguments: the error's code, its description, and that of the error beneath it."""


def describe(device):
    """Until its tunnel is woken, a device is listed as it was last seen, when Developer Mode was off."""
    mode = device["developer_mode"] if device["tunnel"] == "connected" else "disabled"
    hardware = {key: device[key] for key in ("udid", "deviceType", "productType", "reality")}
    pairing = {"pairingState": device["pairing"]}
    if state()["layout"] < 5:
        return {
            "identifier": device["identifier"],
            "connectionProperties": {**pairing, "tunnelState": device["tunnel"]},
            "deviceProperties": {"name": device["name"], "osVersionNumber": device["os"], "developerModeStatus": mode},
            "hardwareProperties": hardware,
        }
    properties = {
        "connection": {**pairing, "state": device["tunnel"]},
        "hardware": hardware,
        "software": {"osVersionNumber": {"stringValue": device["os"]}},
        "state": {"name": device["name"], "developerModeStatus": {mode: {"mode": 1} if mode == "enabled" else {}}},
    }
    return {"identifier": device["identifier"], "properties": properties}


def change(device, **changes):
    mac = state()
    next(each for each in mac["devices"] if each["udid"] == device["udid"]).update(changes)
    save(mac)
    device.update(changes)


def reach(name):
    device = next((each for each in state()["devices"] if name in (each["identifier"], each["udid"])), None)
    if device is None or device["tunnel"] == "unavailable" or device["pairing"] != "paired":
        raise Failed(1011, _GONE)
    if device["tunnel"] != "connected":
        change(device, tunnel="connected")
    return device


def happens(device, mishap):
    """A device's `mishaps` say, for each of them and for each command, whether it strikes at its next chances."""
    strikes, *later = device["mishaps"].get(mishap) or [None]
    if strikes is not None:
        change(device, mishaps={**device["mishaps"], mishap: later})
    return strikes


def home_of(device, bundle):
    home = f"{ROOT}/{device['udid']}/{bundle}"
    if not os.path.isdir(home):
        raise Failed(10002, f"The requested application {bundle} is not installed.")
    return home


def process_of(home):
    """Its id, if the app runs. A zombie has no working folder."""
    try:
        with open(f"{home}/process") as file:
            process = int(file.read())
        return process if os.readlink(f"/proc/{process}/cwd").startswith(home) else None
    except OSError:
        return None


def terminate(home):
    if process := process_of(home):
        os.kill(process, 9)
        while process_of(home):
            os.sched_yield()


def install(device, options, app):
    import shutil

    with open(f"{app}/bundle") as file, open(f"{app}/embedded.mobileprovision", "rb") as profile:
        bundle = file.read()
        if device["udid"].encode() not in profile.read():
            raise Failed(3002, "This provisioning profile cannot be installed on this device.")
    home = f"{ROOT}/{device['udid']}/{bundle}"
    terminate(home)
    os.makedirs(f"{home}/Documents", exist_ok=True)
    shutil.copy(f"{app}/program", f"{home}/new")
    os.replace(f"{home}/new", f"{home}/program")
    return {"installedApplications": [{"bundleID": bundle}]}


def uninstall(device, options, bundle):
    import shutil

    terminate(home := home_of(device, bundle))
    for folder, _, _ in os.walk(home):
        os.chmod(folder, 0o755)
    shutil.rmtree(home)
    return {}


def copy(source, destination, mode=0o644):
    with open(source, "rb") as original, open(f"{destination}.part", "wb") as draft:
        draft.write(original.read())
    os.chmod(f"{destination}.part", mode)
    os.replace(f"{destination}.part", destination)
    return {}


def container(device, options):
    if options["--domain-type"] != "appDataContainer":
        leave(64, f"Error: The value '{options['--domain-type']}' is invalid for '--domain-type'")
    return home_of(device, options["--domain-identifier"])


def as_root(path, make):
    """Has `make` put something at this path, in a folder that may be missing or read-only."""
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        as_root(folder, lambda: os.mkdir(folder, 0o555))
    if os.access(folder, os.W_OK):
        return make()
    os.chmod(folder, 0o755)
    make()
    return os.chmod(folder, 0o555)


def push(source, destination):
    if os.path.isdir(source):
        for name in os.listdir(source):
            push(f"{source}/{name}", f"{destination}/{name}")
    else:
        as_root(destination, lambda: copy(source, destination, 0o444))


def copy_to(device, options):
    push(options["--source"], f"{container(device, options)}/{options['--destination']}")
    return {}


def files(device, options):
    top = f"{container(device, options)}/{options['--subdirectory']}"
    if not os.path.isdir(top):
        raise Failed(7000, f"Failed to retrieve the file node for {options['--subdirectory']}")
    paths = [f"{folder}/{name}" for folder, inner, names in os.walk(top) for name in inner + names]
    return {"files": [dict.fromkeys(("name", "relativePath"), os.path.relpath(path, top)) for path in paths]}


def copy_from(device, options):
    source = f"{container(device, options)}/{options['--source']}"
    if not os.path.exists(source):
        raise Failed(7000, f"Failed to retrieve the file node for {options['--source']}")
    return copy(source, options["--destination"])


def processes(device, options):
    folder = f"{ROOT}/{device['udid']}"
    running = filter(None, (process_of(f"{folder}/{bundle}") for bundle in os.listdir(folder)))
    return {"runningProcesses": [{"processIdentifier": process} for process in (1, *running)]}


def launch(device, options, bundle, *arguments):
    import subprocess

    home = home_of(device, bundle)
    if device["locked"] or not device["trusts"]:
        cause = (_LOCKED if device["locked"] else _UNTRUSTED).format(bundle)
        raise Failed(10002, "The application failed to launch.", cause)
    with open(f"{ROOT}/{device['udid']}/front", "w") as file:
        file.write(home)
    if options.get("--terminate-existing"):
        terminate(home)
    elif process := process_of(home):
        return {"process": {"processIdentifier": process}}
    output = subprocess.PIPE if options.get("--console") else subprocess.DEVNULL
    streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": subprocess.STDOUT}
    variables = {"HOME": home, "STANDIN_MAC": ROOT, "OPENBLAS_NUM_THREADS": "1"}
    if happens(device, "never active"):
        variables["STANDIN_NEVER_ACTIVE"] = "1"
    app = subprocess.Popen([*_AS_THE_APPS_USER, f"{home}/program", *arguments], cwd=home, env=variables, **streams)
    with open(f"{home}/process", "w") as file:
        file.write(str(app.pid))
    if happens(device, "process not found"):  # though it ran
        app.communicate()
        raise Failed(10004, _NO_PROCESS)
    print(f"Launched application with {bundle} bundle identifier.")
    if options.get("--console"):
        relay_console(device, app)
    return {"process": {"processIdentifier": app.pid}}


def relay_console(device, app):
    """The cable can be pulled once the runner has repeated so many results."""
    echo, pull = b"", device.get("pull_cable")
    for line in app.stdout:
        print(line.decode(errors="replace").rstrip("\n"), end="\r\n")
        echo += bytes.fromhex(line[12:].decode()) if pull and line.startswith(b"opgold-echo:") else b""
        if pull and echo.count(b"\nresult 2:ok 0:\n") >= pull["after_results"]:
            app.kill()
            change(device, tunnel=pull["tunnel"], pull_cable=None)
            raise Failed(3, _BROKEN)
    status = app.wait()
    print(
        f"App terminated due to signal {-status}." if status < 0 else f"The app terminated with the exit code {status}."
    )


# Each command's handler, its required options, its other options with a value, its flags, and how many other words.
COMMANDS = {
    "device info details": (lambda device, _: describe(device), ["--device"], [], [], 0),
    "device info lockState": (lambda device, _: {"passcodeRequired": device["locked"]}, ["--device"], [], [], 0),
    "device info processes": (processes, ["--device"], [], [], 0),
    "device info files": (files, [*_COPY[:3], "--subdirectory"], ["--username"], [], 0),
    "device install app": (install, ["--device"], [], [], 1),
    "device uninstall app": (uninstall, ["--device"], [], [], 1),
    "device copy to": (copy_to, _COPY, ["--user"], [], 0),
    "device copy from": (copy_from, _COPY, ["--user"], [], 0),
    "device process launch": (launch, ["--device"], [], ["--console", "--terminate-existing"], None),
    "list devices": (lambda *_: {"devices": [describe(each) for each in state()["devices"]]}, [], [], [], 0),
}


def error_of(code, description, cause=None):
    details = {"NSLocalizedDescription": {"string": description}}
    if cause:
        details["NSUnderlyingError"] = {"error": {"userInfo": {"NSLocalizedFailureReason": {"string": cause}}}}
    return {"code": code, "domain": "com.apple.dt.CoreDeviceError", "userInfo": details}


def main(*words):
    name = next((name for name in COMMANDS if " ".join(words).startswith(f"{name} ")), None)
    if name is None:
        leave(64, f"Error: Unexpected argument '{' '.join(words[:3])}'")
    handler, required, valued, flags, count = COMMANDS[name]
    options, rest = parse(words[len(name.split()) :], ["--json-output", *required, *valued], flags, required)
    if count is not None and len(rest) != count:
        leave(64, f"Error: Unexpected arguments {rest}")
    try:
        device = required and reach(options["--device"])
        if device and happens(device, name):
            raise Failed(10004, _NO_PROCESS) if handler is launch else Failed(3, _BROKEN)
        document = {"result": handler(device, options, *rest)}
    except Failed as failure:
        document = {"error": error_of(*failure.args)}
        print(f"ERROR: {failure.args[1]} (com.apple.dt.CoreDeviceError error {failure.args[0]})", file=sys.stderr)
    document["info"] = {"jsonVersion": state()["layout"], "outcome": "failed" if "error" in document else "success"}
    if "--json-output" in options:
        with open(options["--json-output"], "w") as file:
            json.dump(document, file)
    sys.exit("error" in document)
