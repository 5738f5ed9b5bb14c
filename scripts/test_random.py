#!/usr/bin/env python3
"""Do random kernels give the right bytes on the product's OpenCL device?

A seed gives one kernel: affine, clamped, wrapped, mirrored, strided and table-driven indices of every integer width;
scalars, vectors, structs and vloadN; loops over rows; local tiles, private arrays, barriers and atomics; pointers that
walk or choose between buffers; one to three dimensions with offsets; constant tables; locks; floats with special
values; calls; long runs of early exits; and data that lies up to 5 GiB into its buffer.

That is the kind `mixed`, which half of the seeds have. `pictures` has promoted arithmetic on channels of 8 and 16 bits,
taps near edges, windows and tiles. `rows` has loops along a work-item's own row, and loops that stride through an array.
`phases` has loops with barriers, in which pointers and indices walk.

The generator computes every address that every work-item may touch, and drops any statement that would race or overflow.
Each buffer is exactly as long as its last access, and lies against an unmapped page.

Each kernel is launched twice: with some arguments sharing memory, and with all apart. On `cpu`, an unused argument of
0.9 or 1.1 GiB (never touched) selects the code for buffers that exceed the cache or 32-bit indices, and some seeds are
built with bounds checks. A seed passes when every byte equals the reference's on every device.

Devices: cpu, cpu:avx2, cpu:x86-64-v2, interp, vulkan, vulkan:none, amdgcn-sim:gfx900, qemu:aarch64, qemu:armv7, pocl,
oclgrind. Under QEMU no page is unmapped, so only stray writes show. Needs NumPy and the OpenCL loader.
The product is taken from the folder $LANEWISE_BUILD.
"""

from __future__ import annotations

import argparse
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from random_tester import phases, rows, tables
from random_tester.case import Case
from random_tester.generator import Generator
from random_tester.pictures import Pictures
from random_tester.worker import Worker


KINDS = ["mixed", "pictures", "mixed", "pictures", "mixed", "rows", "mixed", "phases"]


def generate(kind: str, seed: int, longest_table: int, subgroup_width: int | None) -> Case:
    if kind == "mixed":
        return Generator(seed, longest_table, subgroup_width).case()
    if kind == "pictures":
        return Pictures(seed).case()
    return rows.case(seed) if kind == "rows" else phases.case(seed)


def difference(case: Case, want: list[bytes], got: list[bytes]) -> str | None:
    pools = [*range(len(case.pools)), *(pool for pool, _ in case.views)]
    for number, (pool, a, b) in enumerate(zip(pools, want, got)):
        places = np.flatnonzero(np.frombuffer(a, np.uint8) != np.frombuffer(b, np.uint8))
        places = places[places // case.padding[pool] % 4 != 3] if pool in case.padding else places
        if places.size:
            return f"{places.size} bytes of result {number} differ, from byte {places[0]}"
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", default="0:200", metavar="A:B")
    parser.add_argument("--device", default="cpu", help="one, or several between commas")
    parser.add_argument("--reference", default="interp")
    parser.add_argument("--timeout", type=float, default=60, help="seconds for one seed on one device")
    parser.add_argument("--seconds", type=float, default=math.inf, help="start no seed after this long")
    parser.add_argument("--keep", type=Path, help="a folder for the source of each failing seed")
    parser.add_argument("--subgroups", type=int, metavar="WIDTH", help="add the functions of sub-groups of this width")
    parser.add_argument("--kind", choices=sorted(set(KINDS)), help="for every seed")
    args = parser.parse_args()
    if "LANEWISE_BUILD" not in os.environ:
        parser.error("set LANEWISE_BUILD to the folder that holds liblanewise_opencl.so")
    seeds, passed, tried = range(*map(int, args.seeds.split(":"))), 0, 0
    deadline = time.monotonic() + args.seconds
    with tempfile.TemporaryDirectory() as cache:
        os.environ["POCL_CACHE_DIR"] = cache
        reference, *workers = [Worker(device) for device in [args.reference, *args.device.split(",")]]
        has_vulkan = any(worker.device.startswith("vulkan") for worker in [reference, *workers])
        # lavapipe takes minutes to compile a kernel with several long tables.
        longest_table = 7 if has_vulkan else max(tables.LENGTHS)
        for seed in seeds:
            if time.monotonic() > deadline:
                break
            kind = args.kind or ("mixed" if args.subgroups else KINDS[seed % len(KINDS)])
            case = generate(kind, seed, longest_table, args.subgroups)
            if args.subgroups and not case.group:
                continue  # each device would choose groups of its own
            is_too_large = max(case.offset) >= 2**32 - 1000 or math.prod(case.group or [1]) > 128
            if is_too_large and has_vulkan:
                continue  # beyond that device's documented limits, and not counted
            tried += 1
            want = reference.run(case, args.timeout)
            faults = [f"{reference.device}: {want}"] if isinstance(want, str) else []
            for worker in workers if not isinstance(want, str) else []:
                got = worker.run(case, args.timeout)
                assert not isinstance(want, str)
                if fault := got if isinstance(got, str) else difference(case, want, got):
                    faults.append(f"{worker.device}: {fault}")
            passed += not faults
            if faults:
                print(f"seed {seed}: {'; '.join(faults)}", flush=True)
                if args.keep:
                    args.keep.mkdir(parents=True, exist_ok=True)
                    launch = f"// size {case.size}, group {case.group}, offset {case.offset}, n {case.numbers}, "
                    launch += f"views {case.views}, ballast {case.ballast}, {case.far}, options '{case.options}'\n"
                    (args.keep / f"{seed}.cl").write_text(launch + case.source)
        for worker in [reference, *workers]:
            worker.stop()
    print(f"{passed} of {tried}")
    return int(passed != tried or not tried)


if __name__ == "__main__":
    sys.exit(main())
