#!/usr/bin/env python3
"""Does meaning survive SPIR-V? Needs numpy and pyopencl.

Each benchmark kernel and each random kernel goes through `clang-22 -O2`, to SPIR-V, past `spirv-val`, and into the
OpenCL driver, which must give the right results. So must the benchmark kernels as `llvm-spirv-15` writes them.
"""

from __future__ import annotations

import argparse
import importlib
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import random_kernels

ROOT = Path(__file__).resolve().parent.parent
CLANG = ["-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-w", "-c", "-emit-llvm", "-", "-o", "-"]


def through(command: list[str], data: bytes) -> bytes:
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode:
        raise RuntimeError(f"{command[0]}: {done.stderr.decode(errors='replace').strip()[:300]}")
    return done.stdout


def ours(build: Path, source: str) -> bytes:
    bitcode = through(["clang-22", "-O2", *CLANG], source.encode())
    words = through([str(build / "lanewise"), "compile", "-", "--target", "spirv", "--emit", "bin", "-o", "-"], bitcode)
    through(["spirv-val", "-"], words)
    return words


def khronos(source: str) -> bytes:
    bitcode = through(["clang-14", "-O1", *CLANG], source.encode())
    try:
        return through(["llvm-spirv-15", "-o", "-"], bitcode)
    except RuntimeError:  # it refuses some optimised code, such as `freeze`
        return through(["llvm-spirv-15", "-o", "-"], through(["clang-14", "-O0", *CLANG], source.encode()))


def benchmark(cl: Any, queue: Any, name: str, translate: Callable[[str], bytes]) -> str:
    cases, workload = importlib.import_module("cases"), importlib.import_module("workload")
    program = cl.Program(queue.context, translate((ROOT / f"bench/kernels/{name}.cl").read_text())).build()
    launches = getattr(cases, name)(np.random.default_rng(1), True)

    def bind(arg: Any) -> Any:
        if isinstance(arg, workload.Local):
            return cl.LocalMemory(arg.size)
        if isinstance(arg, workload.Output | workload.Scratch):
            size = arg.size if isinstance(arg, workload.Scratch) else arg.expected.nbytes + 64
            arg = np.full(size, workload.POISON, np.uint8)
        return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=arg) if isinstance(arg, np.ndarray) else arg

    arguments = {id(arg): arg for launch in launches for arg in launch.args}
    bound = {key: bind(arg) for key, arg in arguments.items()}
    for launch in launches:
        values = (bound[id(arg)] for arg in launch.args)
        cl.Kernel(program, launch.kernel)(queue, launch.global_size, launch.local_size, *values)
    for key, arg in arguments.items():
        if isinstance(arg, workload.Output):
            cl.enqueue_copy(queue, raw := np.empty(bound[key].size, np.uint8), bound[key])
            if fault := arg.fault(raw):
                return str(fault)
    return ""


def random_kernel(cl: Any, queue: Any, seed: int, translate: Callable[[str], bytes], folder: Path) -> str:
    case = random_kernels.generate(seed)
    right = random_kernels.reference(case, folder)
    kernel, out = cl.Program(queue.context, translate(case.source)).build().entry, bytearray(len(right))
    buffers = [cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=data) for data in (out, case.data)]
    kernel(queue, case.size, case.group, *buffers, np.frombuffer(case.data, np.uint32)[0])
    cl.enqueue_copy(queue, out, buffers[0])
    return "" if out == right else "the results differ"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "target/release")
    parser.add_argument("--seeds", type=int, default=100, help="how many random kernels")
    args = parser.parse_args()
    os.environ.update(OCL_ICD_VENDORS=str(args.build.resolve() / "liblanewise_opencl.so"), PYOPENCL_NO_CACHE="1")
    sys.path.append(str(ROOT / "bench"))
    cl = importlib.import_module("pyopencl")
    queue, translate = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices()[:1])), partial(ours, args.build)
    with tempfile.TemporaryDirectory() as folder:
        checks: dict[str, Callable[[], str]] = {}
        for name in sorted(path.stem for path in ROOT.glob("bench/kernels/*.cl")):
            checks[name] = partial(benchmark, cl, queue, name, translate)
            checks[f"{name} from llvm-spirv-15"] = partial(benchmark, cl, queue, name, khronos)
        for seed in range(args.seeds):
            checks[f"seed {seed}"] = partial(random_kernel, cl, queue, seed, translate, Path(folder))
        failed = 0
        for name, check in checks.items():
            try:
                fault = check()
            except (RuntimeError, cl.Error) as error:
                fault = " ".join(str(error).split())[:400]
            if fault:
                failed += 1
                print(f"FAIL {name}: {fault}", flush=True)
    print(f"{len(checks) - failed} of {len(checks)} right")
    sys.exit(failed > 0)


if __name__ == "__main__":
    main()
