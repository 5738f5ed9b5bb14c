#!/usr/bin/env python3
"""Do the modules that HIP and Triton write compute the right numbers on the AMD simulator?

CORPUS has `hip/NAME.CPU.ll` and `triton/NAME.CPU.ll`. Each module runs on `amdgcn-sim:CPU`, through the OpenCL driver,
and its output is compared with NumPy's. A module that this script does not know is a failure.

Needs NumPy and pyopencl. The product is taken from the folder $LANEWISE_BUILD.
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import os
import re
import struct
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]

# They compute nothing that NumPy could: one reads a clock, and the other needs ROCm's host.
NOT_RUN = {"clock", "printf"}
HIP_GROUP = 64
HIP_ITEMS = 3 * HIP_GROUP
TRITON_BLOCK = 256
SHARED_BYTES = 16384


@dataclass
class Module:
    name: str
    processor: str
    text: str

    @property
    def lanes(self) -> int:
        return 64 if self.processor.startswith("gfx9") else 32


@dataclass
class Launch:
    """`arguments` are arrays, which become buffers, and values. `out` is one of the arrays."""

    arguments: list[Any]
    groups: int
    group: int
    out: Array
    expected: Array
    tolerance: float = 0
    source_edits: dict[str, str] = field(default_factory=dict)


def random_floats(*shape: int) -> Array:
    return np.random.default_rng(shape).uniform(0.1, 1.5, shape).astype(np.float32)


def to_bfloat(values: Array) -> Array:
    """The bits, rounded to nearest and to even."""
    bits = values.astype(np.float32).view(np.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def from_bfloat(bits: Array) -> Array:
    return (bits.astype(np.uint32) << 16).view(np.float32)


def fibonacci(n: int) -> int:
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def sum_of_functions(single: Array) -> Array:
    x = single.astype(np.float64)
    angle = (single * np.float32(1e6)).astype(np.float64)
    erf = np.vectorize(math.erf)
    return np.sin(angle) + np.exp(x) + x**1.7 + np.tanh(x) + erf(x) + np.log(x) + np.sqrt(x) + 1 / np.sqrt(x)


def mirrored_groups(x: Array) -> Array:
    return x.reshape(-1, HIP_GROUP)[:, ::-1].ravel()


def atomic_results(x: Array) -> Array:
    out = np.zeros_like(x)
    out[:4] = x.reshape(-1, 4).sum(axis=0)
    out[5] = x.max()
    return out


def hip(module: Module) -> Launch:
    x, out = random_floats(HIP_ITEMS), np.zeros(HIP_ITEMS, np.float32)
    if module.name == "byval":
        return hip_with_struct(x, out)
    exact: dict[str, Callable[[], Array]] = {
        "asm": lambda: x,
        "atominc": lambda: np.array([HIP_ITEMS % 10] + [0] * (HIP_ITEMS - 1), np.uint32).view(np.float32),
        "bf16": lambda: from_bfloat(to_bfloat(3 * from_bfloat(to_bfloat(x)))),
        "dynshared": lambda: mirrored_groups(x) + 1,
        "recur": lambda: np.array([fibonacci(int(8 * value)) for value in x]),
        "saxpy": lambda: 2 * x + 1,
        "shared": lambda: mirrored_groups(x),
        "virt": lambda: np.where(x > 0.5, x + 1, 2 * x),
    }
    rounded: dict[str, Callable[[], Array]] = {
        "atomic": lambda: atomic_results(x),
        "mathf": lambda: sum_of_functions(x),
        "wfred": lambda: x.reshape(-1, module.lanes).sum(axis=1).repeat(module.lanes),
    }
    expected = (exact | rounded)[module.name]()
    return Launch([x, out], HIP_ITEMS // HIP_GROUP, HIP_GROUP, out, expected, 2e-6 * (module.name in rounded))


def hip_with_struct(x: Array, out: Array) -> Launch:
    """The struct holds the arrays' addresses. The simulator allows only the memory of a launch's buffers, so the kernel
    gets two more parameters, which it never reads."""
    scales = random_floats(8)
    value = struct.pack("<QQ", x.ctypes.data, out.ctypes.data) + scales.tobytes()
    edits = {r"(amdgpu_kernel void @k\(.* %\w+)\)": r"\1, ptr addrspace(1) %x.kept, ptr addrspace(1) %out.kept)"}
    expected = x * np.resize(scales, HIP_ITEMS)
    return Launch([value, x, out], HIP_ITEMS // HIP_GROUP, HIP_GROUP, out, expected, source_edits=edits)


def triton(module: Module) -> Launch:
    kernel, element = module.name.split("_")[:2]

    def launch(a: Array, b: Array | None, n: int, groups: int, expected: Array, tolerance: float = 0) -> Launch:
        out = np.zeros_like(expected)
        # Every kernel has four waves, and ends with two pointers to scratch memory that these do not use.
        return Launch([a, b, out, np.int32(n), None, None], groups, 4 * module.lanes, out, expected, tolerance)

    if kernel == "add":
        # The last block is cut by the mask, at a multiple of 16, which aligned kernels take for granted.
        n = 2 * TRITON_BLOCK + 48
        a, b = random_floats(2, 3 * TRITON_BLOCK)
        is_stored = np.arange(a.size) < n
        if element == "bf16":
            a, b = to_bfloat(a), to_bfloat(b)
            return launch(a, b, n, 3, to_bfloat(from_bfloat(a) + from_bfloat(b)) * is_stored)
        return launch(a, b, n, 3, (a + b) * is_stored)
    if kernel == "atom":
        a = random_floats(TRITON_BLOCK)
        sums = np.bincount(np.arange(a.size) % 7, a, minlength=8)
        return launch(a, None, a.size, 1, sums.astype(np.float32), 2e-6)
    if kernel == "softmax":
        a = 4 * random_floats(3, 208)
        powers = np.exp(a.astype(np.float64))
        return launch(
            a, None, a.shape[1], len(a), (powers / powers.sum(axis=1, keepdims=True)).astype(np.float32), 2e-6
        )
    if kernel == "mm":
        # Sums of products of small integers are exact in any order, and fit a `half`.
        depth, scalar = 96, {"fp16": np.float16, "fp32": np.float32}[element]
        numbers = np.random.default_rng(depth).integers(-4, 5, (2, 32 * depth))
        a, b = numbers[0].reshape(32, depth), numbers[1].reshape(depth, 32)
        return launch(a.astype(scalar), b.astype(scalar), depth, 1, (a @ b).astype(scalar))
    raise KeyError(module.name)


def program_binary(text: str) -> bytes:
    """Version 1 of the driver's format: an executable with no options and one module."""
    module = text.encode()
    return b"LANEWISE" + struct.pack("<IIQQ", 1, 4, 0, len(module)) + module


def run(text: str, launch: Launch) -> None:
    import pyopencl as cl

    for pattern, replacement in launch.source_edits.items():
        text = re.sub(pattern, replacement, text, count=1)
    context = cl.Context(cl.get_platforms()[0].get_devices())
    queue = cl.CommandQueue(context)
    (kernel,) = cl.Program(context, context.devices, [program_binary(text)]).build().all_kernels()
    arguments = [
        cl.Buffer(context, cl.mem_flags.USE_HOST_PTR, hostbuf=given) if isinstance(given, np.ndarray) else given
        for given in launch.arguments
    ]
    # A shared variable of unknown size is a last argument.
    arguments += [cl.LocalMemory(SHARED_BYTES)] * (kernel.num_args - len(arguments))
    kernel.set_args(*arguments)
    cl.enqueue_nd_range_kernel(queue, kernel, (launch.groups * launch.group,), (launch.group,))
    queue.finish()


def fault(path: Path) -> str | None:
    name, processor = path.stem.split(".")
    module = Module(name, processor, path.read_text())
    try:
        launch = {"hip": hip, "triton": triton}[path.parent.name](module)
    except KeyError:
        return "this script does not know what it computes"
    try:
        run(module.text, launch)
    except Exception as error:
        return " ".join(str(error).split())
    wrong = np.flatnonzero(~np.isclose(launch.out, launch.expected, rtol=launch.tolerance, atol=0))
    if not wrong.size:
        return None
    first = wrong[0]
    return f"{wrong.size} values differ; number {first} is {launch.out.flat[first]}, not {launch.expected.flat[first]}"


def faults_on(processor: str, paths: list[Path]) -> list[str]:
    """The driver opens one device in a process."""
    os.environ["OCL_ICD_VENDORS"] = str(Path(os.environ["LANEWISE_BUILD"]).resolve() / "liblanewise_opencl.so")
    os.environ["LANEWISE_DEVICE"] = f"amdgcn-sim:{processor}"
    os.environ["PYOPENCL_NO_CACHE"] = "1"
    return [f"{path.parent.name}/{path.name}: {why}" for path in paths if (why := fault(path))]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpus", type=Path, metavar="CORPUS")
    args = parser.parse_args()
    if "LANEWISE_BUILD" not in os.environ:
        parser.error("set LANEWISE_BUILD to the folder that holds liblanewise_opencl.so")
    paths = [path for path in sorted(args.corpus.glob("*/*.*.ll")) if path.name.split(".")[0] not in NOT_RUN]
    faults = []
    for processor in sorted({path.stem.split(".")[1] for path in paths}):
        own = [path for path in paths if path.stem.endswith(f".{processor}")]
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            faults += process.submit(faults_on, processor, own).result()
    print(*faults, f"{len(paths) - len(faults)} of {len(paths)}", sep="\n")
    return int(bool(faults) or not paths)


if __name__ == "__main__":
    sys.exit(main())
