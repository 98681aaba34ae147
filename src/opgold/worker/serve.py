"""The worker's loop. Each request gets any number of `stage` messages, then one `report`."""

from __future__ import annotations

import importlib.util
import os
import platform
import shutil
import signal
import socket
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from opgold.errors import BadInput
from opgold.worker import measure, runs, wire
from opgold.worker.backend import Backend, Context, Missing, Refused, Session
from opgold.worker.colour import without_colour
from opgold.worker.job import Job, Order, Report


def serve(order: Order, channel: int, scratch: str) -> None:
    tempfile.tempdir = os.environ["TMPDIR"] = scratch  # the guard removes it, even after a crash
    with suppress(EOFError, ConnectionError):
        Server(order, socket.socket(fileno=channel)).loop()


class Server:
    backend: Backend
    idle_memory: dict[str, float]

    def __init__(self, order: Order, channel: socket.socket) -> None:
        self.order, self.channel = order, channel
        self.stage = "start"
        self.timed: dict[int, Callable[[], object]] = {}
        self.timed_resources = ExitStack()

    def loop(self) -> None:
        self.answer(self.start)
        while True:
            request = wire.decode(self.read_exactly)
            self.answer(getattr(self, request.pop("do")), **request)

    def answer(self, handler: Callable[..., Report], **arguments: Any) -> None:
        try:
            pieces = wire.encode({"report": handler(**arguments)})
        except Exception as error:
            pieces = wire.encode({"report": self.report_of(error)})
        sys.stdout.flush()
        sys.stderr.flush()
        self.send(pieces)

    def report_of(self, error: Exception) -> Report:
        if isinstance(error, Missing):
            return Report("unavailable", self.stage, str(error))
        if isinstance(error, Refused):
            return Report("refused", self.stage, without_colour(str(error)).strip(), predates=error.predates)
        if isinstance(error, BadInput):
            return Report("error", self.stage, str(error), bad_input=True)
        traceback.print_exc()
        return Report("error", self.stage, f"{type(error).__name__}: {error}")

    def start(self) -> Report:
        order = self.order
        if order.module and importlib.util.find_spec(order.module) is None:
            wanted = order.distribution or order.module
            raise Missing(f"{wanted} is not installed. Run: pip install {wanted}")
        module, _, name = order.backend.partition(":")
        self.backend = getattr(importlib.import_module(module), name)(order.variant)
        version = self.backend.version()
        if version is None:
            if order.distribution is None:
                raise NotImplementedError(f"{name} needs a version(), since its Spec names no distribution")
            from importlib import metadata

            version = metadata.version(order.distribution)
        facts = {"python": platform.python_version(), "numpy": np.__version__, **self.backend.facts()}
        self.idle_memory = measure.idle_memory()
        return Report("ok", "start", details={"version": version, "facts": facts})

    def run(self, job: Job) -> Report:
        with ExitStack() as resources:
            if self.order.converts:
                self.announce("convert")
                converted, precision = self.backend.convert(job, self.context(resources))
                return Report("ok", "convert", converted=converted, precision=precision)
            measure.reset_peak_memory()
            began = time.perf_counter()
            session = self.load(job, resources)
            if job.load_only:
                session.describe(report := Report("ok", "load"))
                return report
            report = Report("ok", "run", measures={"load_s": time.perf_counter() - began, **self.idle_memory})
            try:
                runs.run_all(session, job, report, lambda: self.announce("run"))
            except Refused as refusal:  # the runs before it tell what state it was given
                return replace(
                    self.report_of(refusal), outputs=report.outputs, later=report.later, declined=report.declined
                )
            session.describe(report)
            return report

    def warm(self, key: int, job: Job) -> Report:
        """Load a model for timing, and keep it until `unload`."""
        self.timed[key] = self.load(job, self.timed_resources).bind(job.inputs)
        self.announce("time")
        measure.warm_up(self.timed[key])
        return Report("ok", "time")

    def sample(self, key: int, repeats: int, core: int | None) -> Report:
        self.stage = "time"
        measure.pin(core)
        return Report("ok", "time", measures={"seconds": measure.seconds_per_call(self.timed[key], repeats)})

    def unload(self) -> Report:
        self.timed.clear()
        self.timed_resources.close()
        measure.pin(None)
        return Report("ok", "time")

    def call(self, action: str, arguments: dict[str, Any]) -> Report:
        self.announce("run")
        with ExitStack() as resources:
            answer = getattr(self.backend, f"action_{action}")(self.context(resources), **arguments)
        return Report("ok", self.stage, details={"answer": answer})

    def misbehave(self, fault: str) -> Report:
        """Fail as a runtime might, for `opgold doctor`."""
        self.announce("run")
        if fault == "exit":
            os._exit(7)
        if fault == "crash":
            signal.raise_signal(signal.SIGSEGV)
        while fault == "hang":
            signal.pause()
        return Report("ok", "run")

    def load(self, job: Job, resources: ExitStack) -> Session:
        self.announce("load")
        session = self.backend.load(job, self.context(resources))
        resources.callback(session.close)
        return session

    def context(self, resources: ExitStack) -> Context:
        def scratch() -> Path:
            folder = tempfile.mkdtemp()
            resources.callback(shutil.rmtree, folder, ignore_errors=True)
            return Path(folder)

        return Context(self.announce, scratch)

    def announce(self, stage: str) -> None:
        self.stage = stage
        self.send(wire.encode({"stage": stage}))

    def send(self, pieces: list[memoryview]) -> None:
        for piece in pieces:
            self.channel.sendall(piece)

    def read_exactly(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            count = self.channel.recv_into(rest)
            if not count:
                raise EOFError
            rest = rest[count:]
        return data
