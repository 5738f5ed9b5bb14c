#!/usr/bin/env python3
"""Calls of dpnp, whose kernels Intel's SYCL compiler wrote, on Lanewise and on Intel's CPU run time.

A time counts only if the result agrees with NumPy's. A ratio is Intel's time over Lanewise's. Needs `pip install dpnp`,
and the peers that `bench/setup.sh` installs.
"""

from __future__ import annotations

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from speed import PEERS, peer_env

SAMPLE_SECONDS = 0.3

# Each takes NumPy or dpnp, and arrays of that library: two of floats, one of integers, and a matrix.
CALLS: dict[str, Callable[[Any, Any, Any, Any, Any], Any]] = {
    "add": lambda lib, x, y, whole, matrix: x + y,
    "multiply_integers": lambda lib, x, y, whole, matrix: whole * whole,
    "exp": lambda lib, x, y, whole, matrix: lib.exp(x),
    "sin": lambda lib, x, y, whole, matrix: lib.sin(x),
    "sqrt": lambda lib, x, y, whole, matrix: lib.sqrt(x),
    "where": lambda lib, x, y, whole, matrix: lib.where(x < y, x, y),
    "add_strided": lambda lib, x, y, whole, matrix: matrix[:, ::2] + matrix[:, 1::2],
    "sum": lambda lib, x, y, whole, matrix: lib.sum(x),
    "sum_of_rows": lambda lib, x, y, whole, matrix: lib.sum(matrix, axis=1),
    "sum_of_columns": lambda lib, x, y, whole, matrix: lib.sum(matrix, axis=0),
    "cumsum": lambda lib, x, y, whole, matrix: lib.cumsum(whole),
    "sort": lambda lib, x, y, whole, matrix: lib.sort(x[: x.size // 8]),
    "argmax": lambda lib, x, y, whole, matrix: lib.argmax(x),
}


def work(names: list[str], size: int) -> None:
    """Runs in a process that sees one driver, and prints each call's seconds or its fault."""
    import dpnp

    rng = np.random.default_rng(1)
    x, y = rng.random((2, size), np.float32)
    arrays = x, y, rng.integers(-1000, 1000, size, np.int32), x[: size // 1000 * 1000].reshape(-1, 1000)
    copies = [dpnp.asarray(array, device="opencl") for array in arrays]
    for name in names:
        times: list[float] = []
        while len(times) < 3 or sum(times[1:]) < SAMPLE_SECONDS:
            began = time.perf_counter()
            result = CALLS[name](dpnp, *copies)
            result.sycl_queue.wait()
            times.append(time.perf_counter() - began)
        want = CALLS[name](np, *arrays)
        tolerance = 1e-4 if "sum" in name and want.dtype.kind == "f" else 1e-6 * (want.dtype.kind == "f")
        is_right = np.allclose(dpnp.asnumpy(result), want, rtol=tolerance, atol=0)
        print(json.dumps([name, min(times[1:]) if is_right else None]), flush=True)


def measure(names: list[str], size: int, driver: str, env: dict[str, str]) -> dict[str, float | None]:
    command = [sys.executable, __file__, "--worker", "--size", str(size), *names]
    # dpnp brings Khronos' loader, which takes only a folder.
    with tempfile.TemporaryDirectory() as vendors:
        Path(vendors, "driver.icd").write_text(driver)
        done = subprocess.run(command, env=env | {"OCL_ICD_VENDORS": vendors}, stdout=subprocess.PIPE, text=True)
    return dict.fromkeys(names) | dict(map(json.loads, done.stdout.splitlines()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--size", type=int, default=4_000_003, help="elements of each array")
    parser.add_argument("--at-least", type=float, default=0, help="exit 1 below this geometric mean")
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    parser.add_argument("names", nargs="*", default=list(CALLS), metavar="CALL")
    args = parser.parse_args()
    if args.worker:
        return work(args.names, args.size)
    own = measure(args.names, args.size, str(args.build.resolve() / "liblanewise_opencl.so"), dict(os.environ))
    intel = measure(args.names, args.size, PEERS["intel"].read_text().strip(), peer_env(PEERS["intel"]))
    print(f"{'ms':20}{'lanewise':>10}{'intel':>10}{'ratio':>8}")
    ratios = []
    for name in args.names:
        ours, theirs = own[name], intel[name]
        ratios.append(theirs / ours if ours and theirs else 0)
        cells = "".join(f"{seconds * 1e3:10.2f}" if seconds else f"{'FAIL':>10}" for seconds in (ours, theirs))
        print(f"{name:20}{cells}{ratios[-1]:8.2f}")
    mean = statistics.geometric_mean(ratios) if all(ratios) else 0
    print(f"geometric mean {mean:.2f}")
    sys.exit(not mean or mean < args.at_least)


if __name__ == "__main__":
    main()
