"""Runs a case on one device, through the OpenCL loader."""

from __future__ import annotations

import ctypes
import glob
import mmap
import os
from pathlib import Path
from typing import Any

from .case import Case
from .floats import SPECIALS

MAP_NORESERVE = 0x4000
MAX_MEM_ALLOC_SIZE = 0x1010
USE_HOST, COPY_HOST = 1 << 3, 1 << 5


class Guarded:
    """Bytes against an unmapped page, with a known filling in the rest of their pages. `lead` bytes that are never
    touched come before them, and the buffer starts with those."""

    def __init__(self, data: bytes, at_end: bool, lead: int = 0) -> None:
        page = mmap.PAGESIZE
        self.lead, self.length = lead, lead + len(data)
        self.end = page + -(-self.length // page) * page
        self.map = mmap.mmap(-1, self.end + page, mmap.MAP_PRIVATE | MAP_NORESERVE)
        start = self.end - self.length if at_end else page
        self.data = slice(start + lead, start + self.length)
        self.first_page = self.data.start // page * page
        self.map[self.first_page : self.end] = b"\xa5" * (self.end - self.first_page)
        self.map[self.data] = data
        base = ctypes.addressof(ctypes.c_char.from_buffer(self.map))
        for guard in (base, base + self.end):
            ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard), ctypes.c_size_t(page), 0)
        self.address = base + start

    def is_intact(self) -> bool:
        around = self.map[self.first_page : self.data.start] + self.map[self.data.stop : self.end]
        return around.count(0xA5) == len(around)


class Driver:
    def __init__(self, device: str) -> None:
        self.is_cpu, self.is_ours = device.startswith("cpu"), device not in ("pocl", "oclgrind")
        if self.is_ours:
            os.environ["OCL_ICD_VENDORS"] = str(Path(os.environ["LANEWISE_BUILD"]).resolve() / "liblanewise_opencl.so")
            os.environ["LANEWISE_DEVICE"] = "cpu" if self.is_cpu else device
            os.environ["LANEWISE_CACHE"] = "off"
            # lavapipe ends a loop after 65,535 rounds, which a lock that a sleeping thread holds can take.
            os.environ["LP_NUM_THREADS"] = "1"
            os.environ["LANEWISE_CPU"] = device[4:] if self.is_cpu else ""
        elif device == "pocl":
            os.environ["OCL_ICD_VENDORS"] = glob.glob("/etc/OpenCL/vendors/*pocl*")[0]
        else:
            os.environ["OCL_ICD_VENDORS"] = glob.glob("/usr/lib*/oclgrind/liboclgrind-rt-icd.so")[0]
            os.environ["OCLGRIND_DATA_RACES"] = "1"
        self.library = ctypes.CDLL("libOpenCL.so.1")
        platform, self.device = ctypes.c_void_p(), ctypes.c_void_p()
        self.call("clGetPlatformIDs", 1, ctypes.byref(platform), 0)
        self.call("clGetDeviceIDs", platform, 0xFFFFFFFF, 1, ctypes.byref(self.device), 0)
        self.context = self.create("clCreateContext", 0, 1, ctypes.byref(self.device), 0, 0)
        self.queue = self.create("clCreateCommandQueue", self.context, self.device, 0)
        largest = ctypes.c_uint64()
        self.call("clGetDeviceInfo", self.device, MAX_MEM_ALLOC_SIZE, 8, ctypes.byref(largest), 0)
        # Only these work in the host's memory, where pages that are never touched cost nothing.
        self.largest_sparse_buffer = largest.value if self.is_cpu or device.startswith("amdgcn-sim") else 0

    def raw(self, name: str, result: Any, *args: Any) -> Any:
        function = getattr(self.library, name)
        function.restype = result
        return function(*(ctypes.c_size_t(arg) if isinstance(arg, int) else arg for arg in args))

    def call(self, name: str, *args: Any) -> None:
        if code := self.raw(name, ctypes.c_int, *args):
            raise RuntimeError(f"{name} gave {code}")

    def create(self, name: str, *args: Any) -> ctypes.c_void_p:
        code = ctypes.c_int()
        handle = self.raw(name, ctypes.c_void_p, *args, ctypes.byref(code))
        if code.value:
            raise RuntimeError(f"{name} gave {code.value}")
        return ctypes.c_void_p(handle)

    def build(self, source: str, options: str) -> ctypes.c_void_p:
        """Gives the kernel `k`, which keeps its program alive."""
        text = ctypes.c_char_p(source.encode())
        program = self.create("clCreateProgramWithSource", self.context, 1, ctypes.byref(text), 0)
        if self.raw("clBuildProgram", ctypes.c_int, program, 0, 0, f"-w {options}".encode(), 0, 0):
            log = ctypes.create_string_buffer(1 << 16)
            self.call("clGetProgramBuildInfo", program, self.device, 0x1183, len(log), log, 0)
            raise RuntimeError(f"the build failed: {log.value.decode()[:300]}")
        kernel = self.create("clCreateKernel", program, b"k")
        self.call("clReleaseProgram", program)
        return kernel

    def run(self, case: Case) -> list[bytes]:
        kernel = self.build(case.source, case.options * self.is_ours)
        results = [result for pools, views in case.launches() for result in self.launch(kernel, case, pools, views)]
        self.call("clReleaseKernel", kernel)
        return results

    def launch(
        self, kernel: ctypes.c_void_p, case: Case, pools: list[bytes], views: list[tuple[int, int]]
    ) -> list[bytes]:
        far, leads = 0, {}
        if (
            case.far
            and case.far.elements * case.far.element_bytes + len(case.pools[case.far.pool])
            <= self.largest_sparse_buffer
        ):
            argument = [pool for pool, _ in case.views].index(case.far.pool)
            far = case.far.elements
            leads[views[argument][0]] = far * case.far.element_bytes
        contents = enumerate([*pools, case.table, SPECIALS])
        memories = [Guarded(data, case.at_page_end and self.is_cpu, leads.get(number, 0)) for number, data in contents]
        flags = [USE_HOST if self.is_cpu or memory.lead else COPY_HOST for memory in memories]
        whole = [
            self.create("clCreateBuffer", self.context, flag, m.length, m.address) for flag, m in zip(flags, memories)
        ]
        others = [self.create("clCreateBuffer", self.context, 0, max(4, case.ballast * self.is_cpu), 0)]
        args: list[Any] = []
        for pool, origin in views:
            if origin:
                region = (ctypes.c_size_t * 2)(origin, len(pools[pool]) - origin)
                others.append(self.create("clCreateSubBuffer", whole[pool], 0, 0x1220, region))
            args.append(others[-1] if origin else whole[pool])
        for index, arg in enumerate(
            [*args, *whole[-2:], others[0], ctypes.c_int64(far), *map(ctypes.c_int, case.numbers)]
        ):
            self.call("clSetKernelArg", kernel, index, ctypes.sizeof(arg), ctypes.byref(arg))
        sizes = [(ctypes.c_size_t * 3)(*v) if v else 0 for v in (case.offset, case.size, case.group)]
        self.call("clEnqueueNDRangeKernel", self.queue, kernel, len(case.size), *sizes, 0, 0, 0)
        self.call("clFinish", self.queue)
        results = []
        for buffer, memory, data in zip(whole, memories, pools):
            out = ctypes.create_string_buffer(len(data))
            self.call("clEnqueueReadBuffer", self.queue, buffer, 1, memory.lead, len(data), out, 0, 0, 0)
            results.append(out.raw)
        for buffer in others + whole:
            self.call("clReleaseMemObject", buffer)
        if not all(memory.is_intact() for memory in memories):
            raise RuntimeError("a write outside a buffer")
        return results
