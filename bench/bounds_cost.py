#!/usr/bin/env python3
"""What bounds checks cost: the time of each benchmark kernel with `zero` and `report`, over its time with `off`."""

from __future__ import annotations

import argparse
import importlib
import os
import statistics
import time
from pathlib import Path
from typing import Any

import cases
import numpy as np
from workload import Launch, Local, Output, Scratch

MODES = ("off", "zero", "report")


def seconds(cl: Any, queue: Any, source: str, launches: list[Launch], rounds: int) -> list[float]:
    """The best time in each mode. The modes take turns."""

    def bind(arg: Any) -> Any:
        match arg:
            case Local():
                return cl.LocalMemory(arg.size)
            case Output() | Scratch():
                return cl.Buffer(queue.context, 0, arg.size if isinstance(arg, Scratch) else arg.expected.nbytes)
            case np.ndarray():
                return cl.Buffer(queue.context, cl.mem_flags.COPY_HOST_PTR, hostbuf=arg)
        return arg

    def once(kernels: list[Any]) -> float:
        began = time.perf_counter()
        for kernel, launch in zip(kernels, launches):
            kernel(queue, launch.global_size, launch.local_size, *(bound[id(arg)] for arg in launch.args))
        queue.finish()
        return time.perf_counter() - began

    bound = {id(arg): bind(arg) for launch in launches for arg in launch.args}
    programs = [cl.Program(queue.context, source).build(f"-lanewise-bounds={mode}") for mode in MODES]
    variants = [[cl.Kernel(program, launch.kernel) for launch in launches] for program in programs]
    return [min(times) for times in zip(*([once(kernels) for kernels in variants] for _ in range(rounds)))]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--driver", type=Path, default=Path("target/release/liblanewise_opencl.so"))
    parser.add_argument("--only", default="", metavar="TEXT")
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    os.environ |= {"OCL_ICD_VENDORS": str(args.driver.resolve()), "PYOPENCL_NO_CACHE": "1"}
    cl = importlib.import_module("pyopencl")
    queue, ratios = cl.CommandQueue(cl.Context(cl.get_platforms()[0].get_devices())), []
    print(f"{'':16}{'off, ms':>8}{'zero':>8}{'report':>8}")
    for path in sorted(x for x in Path(__file__).with_name("kernels").glob("*.cl") if args.only in x.stem):
        launches = getattr(cases, path.stem)(np.random.default_rng(1), False)
        off, zero, report = seconds(cl, queue, path.read_text(), launches, args.rounds)
        ratios.append((zero / off, report / off))
        print(f"{path.stem:16}{off * 1e3:8.2f}{zero / off:8.2f}{report / off:8.2f}", flush=True)
    print(f"{'geometric mean':24}" + "".join(f"{statistics.geometric_mean(column):8.2f}" for column in zip(*ratios)))


if __name__ == "__main__":
    main()
