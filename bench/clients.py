#!/usr/bin/env python3
"""Speed on kernels that others wrote: calls of OpenCV, tinygrad and pyopencl, unchanged, on each OpenCL driver.

A ratio is the other's time over ours, so above 1 Lanewise wins.
  peers   the faster of Intel's CPU run time and PoCL 7, among those that get the call right
  native  the same job without OpenCL: OpenCV's hand-written SIMD code, or NumPy with its BLAS
  first   the first call, which builds its kernels, with no cache; against the faster peer
A call counts only if it agrees with the native result. Run `cargo build --release` and bench/setup.sh first.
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
from pathlib import Path

import numpy as np  # before `speed`, which limits its BLAS to one thread
from client_cases import TUNED, UNTUNED
from speed import PEERS, peer_env

SAMPLE_SECONDS = 0.25
RIVALS = ("intel", "pocl-7")


def work(name: str, native: bool, expected: Path) -> None:
    run, fetch = (TUNED | UNTUNED)[name](native)
    times: list[float] = []
    while len(times) < 6 or sum(times[3:]) < SAMPLE_SECONDS:
        began = time.perf_counter()
        run()
        times.append(time.perf_counter() - began)
    got = np.asarray(fetch(), float)
    if native:
        np.save(expected, got)
    want = np.load(expected)
    # Whole numbers are pixels, which OpenCV's two paths round differently; a few may sit on an edge.
    allowed = 2 if (want == want.round()).all() and want.max() <= 255 else 2e-3 * np.abs(want).max()
    if got.shape != want.shape or (~(np.abs(got - want) <= allowed)).mean() > 0.005:
        sys.exit("wrong result")
    print(json.dumps({"run": min(times[3:]), "first": times[0]}))


def measure(name: str, env: dict[str, str] | None, folder: Path) -> dict[str, float] | None:
    """Natively, if there is no environment that names a driver."""
    cache = tempfile.mkdtemp(dir=folder)
    settings = dict.fromkeys(("XDG_CACHE_HOME", "TMPDIR", "POCL_CACHE_DIR", "LANEWISE_CACHE"), cache) | {
        "PYOPENCL_NO_CACHE": "1",
        "CACHELEVEL": "0",
        "DEV": "CL",
        "OPENCV_OPENCL_CACHE_ENABLE": "0",
        "OPENCV_OPENCL_DEVICE": ":CPU:" if env else "disabled",
        "OPENCV_OPENCL_RAISE_ERROR": "1",
        "OPENBLAS_NUM_THREADS": "1" if env else str(os.cpu_count()),
    }
    own = ["--worker", name, "opencl" if env else "native", str(folder / "expected.npy")]
    command = [sys.executable, "-W", "ignore", __file__, *own]
    done = subprocess.run(
        command, env=(env or dict(os.environ)) | settings, capture_output=True, text=True, check=False
    )
    if done.returncode:
        print(f"{name}: {done.stderr.strip()[-200:]}", file=sys.stderr)
        return None
    return dict(json.loads(done.stdout.splitlines()[-1]))


def compare(name: str, driver: Path) -> tuple[float, float, float]:
    """Prints a row of the table, and gives its ratios."""
    with tempfile.TemporaryDirectory() as text:
        folder = Path(text)
        native = measure(name, None, folder)
        own = measure(name, os.environ | {"OCL_ICD_VENDORS": str(driver.resolve())}, folder)
        peers = [times for peer in RIVALS if (times := measure(name, peer_env(PEERS[peer]), folder))]
    if not (native and own and peers):
        sys.exit(f"{name} cannot be compared")
    best = {kind: min(peer[kind] for peer in peers) for kind in own}
    ratios = best["run"] / own["run"], native["run"] / own["run"], best["first"] / own["first"]
    print(f"| {name} | {own['run'] * 1e3:.2f} | {ratios[0]:.2f} | {ratios[1]:.2f} | {ratios[2]:.1f} |", flush=True)
    return ratios


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--driver", type=Path, default=Path("target/release/liblanewise_opencl.so"))
    parser.add_argument("--untuned", action="store_true", help="the calls that the compiler was never profiled on")
    parser.add_argument("--only", default="", metavar="TEXT", help="only calls whose name contains TEXT")
    args = parser.parse_args()
    print("| call | ms | peers | native | first |\n|---|--:|--:|--:|--:|")
    rows = [compare(name, args.driver) for name in (UNTUNED if args.untuned else TUNED) if args.only in name]
    peers, native, first = map(statistics.geometric_mean, zip(*rows))
    print(f"| geometric mean | | {peers:.2f} | {native:.2f} | {first:.1f} |")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--worker"]:
        work(sys.argv[2], sys.argv[3] == "native", Path(sys.argv[4]))
    else:
        main()
