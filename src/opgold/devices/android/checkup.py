"""What `opgold doctor` checks on an Android device or emulator before its first launch."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from opgold.devices.android import toolkit
from opgold.devices.android.adb import Adb, find_adb
from opgold.devices.android.transport import DeviceFolder
from opgold.devices.base import Hardware, Notify
from opgold.devices.checkup import Checkup, NotApplicable, building
from opgold.devices.native.programs import version_of
from opgold.errors import Unavailable


class AndroidCheckup(Checkup):
    _runner: Path
    _library: Path

    def __init__(self, choose: Callable[[], Adb], identify: Callable[[Adb], Hardware], notify: Notify) -> None:
        self._choose, self._identify, self._notify = choose, identify, notify

    def tools(self) -> str:
        if absent := toolkit.absent(find_adb):
            raise Unavailable(" ".join(absent))
        return f"adb, cmake, the NDK in {toolkit.find_ndk()}, {toolkit.find_aar().name}"

    def versions(self) -> str:
        tools = f"{version_of(find_adb())}; {version_of('cmake')}"
        try:
            adb = self._choose()
        except Unavailable:
            return f"{tools}. No device tells its own yet."  # the next check says why
        facts = self._identify(adb).facts
        return f"{tools}; API level {facts['api_level']}, {facts['abi']}"

    def pairing(self) -> str:
        return f"adb has a shell on {self._choose().serial}"

    def developer_mode(self) -> str:
        raise NotApplicable("adb pairs only where USB debugging is on")

    def lock(self) -> str:
        raise NotApplicable("the runner is no app, and runs behind the lock screen")

    def build(self) -> str:
        abi = self._identify(self._choose()).facts["abi"]
        unpacked = toolkit.unpack(toolkit.find_aar(), abi)
        with building():
            self._runner, self._library = toolkit.build_for(abi, unpacked, self._notify), unpacked / toolkit.LIBRARY
        return f"the runner, for {abi}"

    def install(self) -> str:
        folder = DeviceFolder(self._choose(), toolkit.parent_folder())
        try:
            folder.create()
            folder.install(self._runner)
            folder.install(self._library)
        finally:
            folder.remove()
        return f"the runner and {toolkit.LIBRARY}, under {toolkit.parent_folder()}/opgold"

    def private(self, answers: Sequence[str]) -> Iterator[str]:
        yield os.environ.get("ANDROID_SERIAL", "")
        for answer in answers:
            if "List of devices attached" in answer:
                yield from re.findall(r"^(.+)\t", answer, re.MULTILINE)
            yield from re.findall(r"^Serial\s*: (\w+)", answer, re.MULTILINE)  # in /proc/cpuinfo
