"""Runs a case on an ARM processor under QEMU, through the program `lanewise-emulate`."""

from __future__ import annotations

import os
import struct
import subprocess
from pathlib import Path

from .case import Case
from .floats import SPECIALS

VALUE = 2**64 - 1
SMALL_OBJECT_BYTES = 1 << 30


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}Q", *values)


def counted(data: bytes) -> bytes:
    return numbers(len(data)) + data


def listed(items: list[bytes]) -> bytes:
    return numbers(len(items)) + b"".join(items)


class Emulator:
    def __init__(self, processor: str) -> None:
        program = Path(os.environ["LANEWISE_BUILD"]) / "lanewise-emulate"
        self.process = subprocess.Popen([program, processor], stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def receive(self) -> bytes:
        assert self.process.stdout
        (length,) = struct.unpack("<Q", self.process.stdout.read(8))
        return self.process.stdout.read(length)

    def run(self, case: Case) -> list[bytes]:
        return [result for pools, views in case.launches() for result in self.launch(case, pools, views)]

    def launch(self, case: Case, pools: list[bytes], views: list[tuple[int, int]]) -> list[bytes]:
        """The ballast is not copied: only its size chooses the code. No data lies far into its buffer."""
        memories = [*pools, case.table, SPECIALS, bytes(4)]
        buffers = [*views, *((number, 0) for number in range(len(pools), len(memories)))]
        values = [bytes(8), *(struct.pack("<I", number % 2**32) for number in case.numbers)]
        request = [
            counted(case.source.encode()),
            counted(f"-w {case.options}".encode()),
            numbers(case.ballast <= SMALL_OBJECT_BYTES),
            *(numbers(len(sizes), *sizes) for sizes in (case.size, case.offset, case.group or [])),
            listed([counted(memory) for memory in memories]),
            listed([numbers(*buffer) for buffer in buffers] + [numbers(VALUE) + counted(value) for value in values]),
        ]
        assert self.process.stdin
        self.process.stdin.write(b"".join(request))
        self.process.stdin.flush()
        if error := self.receive():
            raise RuntimeError(error.decode()[:300])
        return [self.receive() for _ in memories][: len(pools)]
