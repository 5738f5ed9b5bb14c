"""A device in a process of its own, so that a crash or a hang costs one seed."""

from __future__ import annotations

import multiprocessing
from multiprocessing.connection import Connection

from .case import Case
from .driver import Driver
from .emulator import Emulator


def serve(device: str, pipe: Connection) -> None:
    driver = Emulator(device.removeprefix("qemu:")) if device.startswith("qemu:") else Driver(device)
    while True:
        case = pipe.recv()
        try:
            pipe.send(driver.run(case))
        except RuntimeError as error:
            pipe.send(str(error))


class Worker:
    def __init__(self, device: str) -> None:
        self.device = device
        self.start()

    def start(self) -> None:
        self.pipe, theirs = multiprocessing.Pipe()
        self.process = multiprocessing.get_context("spawn").Process(
            target=serve, args=(self.device, theirs), daemon=True
        )
        self.process.start()
        theirs.close()

    def stop(self) -> None:
        self.process.kill()
        self.process.join()

    def run(self, case: Case, seconds: float) -> list[bytes] | str:
        try:
            self.pipe.send(case)
            if self.pipe.poll(seconds):
                answer: list[bytes] | str = self.pipe.recv()
                return answer
            fault = f"no answer in {seconds:g} s"
        except (EOFError, OSError):
            self.process.join()
            fault = f"crashed with status {self.process.exitcode}"
        self.stop()
        self.start()
        return fault
