#!/usr/bin/env python3
"""Runs every overload of OpenCL C's value functions on a device and on the interpreter, and compares the results.

The list of overloads comes from clang's own header. Arguments are seeded: random values and the edges of each type.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np

DTYPES = {
    "char": "i1",
    "uchar": "u1",
    "short": "i2",
    "ushort": "u2",
    "int": "i4",
    "uint": "u4",
    "long": "i8",
    "ulong": "u8",
}
DTYPES |= {"half": "f2", "float": "f4", "double": "f8"}
TYPE = re.compile(rf"({'|'.join(DTYPES)})(\d*)")
ITEMS, SLOT = 37, 16  # work-items; the components that each argument and result has room for
# Functions that promise nothing at the edges, or whose roundings may cancel.
LOOSE = re.compile(
    r"(native|half|fast)_.*|mad|mix|smoothstep|dot|cross|lgamma|convert_u?(char|short|int|long)\d*(_rt.)?"
)
PRAGMA = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
Overload = tuple[str, list[tuple[str, int]]]  # the name; the result's and the parameters' scalars and widths


def overloads(clang: str) -> list[Overload]:
    command = [clang, "-x", "cl", "-cl-std=CL1.2", "-target", "spir64", "-cl-no-stdinc", "-E", "-P", "-", "-Xclang"]
    command.append("-cl-ext=-all,+cl_khr_fp16,+cl_khr_fp64")
    header = subprocess.run(command, input="#include <opencl-c.h>", text=True, capture_output=True, check=True).stdout
    found = []
    for result, name, params in re.findall(r"^(\w+) (?:__attribute__\(\(\w+\)\) )+(\w+)\(([\w, ]+)\);", header, re.M):
        matches = [TYPE.fullmatch(words.split()[0]) for words in [result, *params.split(",")]]
        if all(matches) and not re.match("get_|amd_|arm_|intel_|sub_group|work_group", name):
            found.append((name, [(match[1], int(match[2] or 1)) for match in matches if match]))
    return found


def inputs(scalar: str, loose: bool) -> Any:
    rng, dtype, count = np.random.default_rng(1), np.dtype(DTYPES[scalar]), 3 * ITEMS * SLOT
    if dtype.kind != "f":
        limits = np.iinfo(dtype)
        values = np.frombuffer(rng.bytes(count * dtype.itemsize), dtype) >> rng.integers(0, limits.bits, count).astype(
            dtype
        )
        edges = np.array([0, 1, limits.min, limits.max, limits.max - 1, limits.min + 1], dtype)
    elif loose:
        return rng.uniform(0.3, 9, count).astype(dtype)
    else:
        values = (rng.normal(size=count) * 4.0 ** rng.integers(-3, 6, count)).astype(dtype)
        edges = np.array(
            [0, -0.0, 1, -1, 2.5, np.inf, -np.inf, np.nan, np.finfo(dtype).max, np.finfo(dtype).tiny], dtype
        )
    return np.where(rng.random(count) < 0.25, rng.choice(edges, count), values)


def source(batch: list[Overload]) -> str:
    lines = []
    for index, (name, [(_, width), *params]) in enumerate(batch):
        places = [(f"in_{scalar} + (i * 3 + {k}) * {SLOT}", n) for k, (scalar, n) in enumerate(params)]
        call = f"{name}({', '.join(f'vload{n}(0, {at})' if n > 1 else f'*({at})' for at, n in places)})"
        to = f"out + ({index * ITEMS} + i) * {SLOT}"
        lines.append(f"vstore{width}({call}, 0, {to});" if width > 1 else f"*({to}) = {call};")
    params_text = "".join(f", global const {scalar} *in_{scalar}" for scalar in DTYPES)
    return (
        f"{PRAGMA}kernel void k(global {batch[0][1][0][0]} *out{params_text}) {{ int i = get_global_id(0);\n"
        + "\n".join(lines)
        + "}"
    )


def check(batch: list[Overload], loose: bool, args: argparse.Namespace, folder: Path) -> list[str]:
    (folder / "k.cl").write_text(source(batch))
    command = [args.lanewise, "run", folder / "k.cl", "--bounds=off", f"--size={ITEMS}", f"--save=out={folder}/out.npy"]
    command += [f"--set=out={batch[0][1][0][0]}:{len(batch) * ITEMS * SLOT}"]
    command += [f"--set=in_{scalar}={folder}/{scalar}-{loose}.npy" for scalar in DTYPES]
    results = []
    for device in "interp", args.device:
        done = subprocess.run([*command, "--device", device], capture_output=True, text=True)
        if done.returncode:
            return [f"{batch[0][0]} to {batch[-1][0]} on {device}: {done.stderr.strip()[:300]}"]
        results.append(np.load(folder / "out.npy").reshape(len(batch), -1))
    right, got = results
    same = right == got
    if right.dtype.kind == "f":
        limits, exact = np.finfo(right.dtype), np.array([[name.startswith("convert")] for name, _ in batch])
        tolerance = max(32 * float(limits.eps), 2e-3 * loose)
        near = np.isclose(
            got.astype("f8"),
            right.astype("f8"),
            tolerance,
            tolerance if loose else 32 * float(limits.smallest_subnormal),
        )
        same |= near & ~exact | np.isnan(right) & np.isnan(got)
    return [
        f"{batch[k]}: {got[k][~same[k]][0]}, not {right[k][~same[k]][0]}" for k in np.flatnonzero(~same.all(axis=1))
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", default="target/release/lanewise")
    parser.add_argument("--clang", default="clang-22")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--only", default="", metavar="REGEX", help="of functions' names")
    parser.add_argument("--every", type=int, default=1, metavar="N")
    args = parser.parse_args()
    chosen = [overload for overload in overloads(args.clang) if re.search(args.only, overload[0])][:: args.every]
    groups, faults = defaultdict(list), 0
    for overload in chosen:
        groups[overload[1][0][0], bool(LOOSE.fullmatch(overload[0]))].append(overload)
    with tempfile.TemporaryDirectory() as folder, np.errstate(all="ignore"):
        for scalar in DTYPES:
            for loose in False, True:
                np.save(Path(folder, f"{scalar}-{loose}.npy"), inputs(scalar, loose))
        for (_, loose), group in groups.items():
            for start in range(0, len(group), 24):
                for fault in check(group[start : start + 24], loose, args, Path(folder)):
                    faults += 1
                    print(fault, flush=True)
    print(f"{len(chosen)} overloads on {args.device}: {faults} faults")
    sys.exit(int(faults > 0 or not chosen))


if __name__ == "__main__":
    main()
