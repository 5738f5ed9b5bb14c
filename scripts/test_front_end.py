#!/usr/bin/env python3
"""Compares Lanewise's C front end with clang's on random expressions, conversions, initialisers and layouts.

A seed gives one kernel. Lanewise's interpreter runs it from its source and from clang-22's IR, and each value and each
type must agree. The product is taken from the folder $LANEWISE_BUILD.
"""

from __future__ import annotations

import argparse
import os
import struct
import subprocess
import sys
import tempfile
from pathlib import Path

from random_c.kernel import kernel

CLANG = "clang-22 -cc1 -x cl -triple spir64 -emit-llvm -w -fwrapv -finclude-default-header -fdeclare-opencl-builtins"


def results(program: Path, lines: int) -> list[tuple[int, int]] | str:
    """Each line's value and type, or what went wrong."""
    saved = program.with_suffix(program.suffix + ".raw")
    command = [str(Path(os.environ["LANEWISE_BUILD"], "lanewise")), "run", str(program), "--device", "interp"]
    command += ["--build-options", "-w -cl-opt-disable", "--bounds", "off", "--size", "1"]
    done = subprocess.run(
        [*command, "--set", f"out=ulong:{2 * lines + 2}", "--save", f"out={saved}"], capture_output=True
    )
    return done.stderr.decode()[:1000] if done.returncode else list(struct.iter_unpack("QQ", saved.read_bytes()))


def difference(source: str, folder: Path) -> str | None:
    lines = source.splitlines()
    (folder / "k.cl").write_text(source)
    clang = subprocess.run([*CLANG.split(), "k.cl", "-o", "k.ll"], cwd=folder, capture_output=True, text=True)
    if clang.returncode:
        return f"clang refuses it: {clang.stderr.splitlines()[0]}"
    ours, theirs = results(folder / "k.cl", len(lines)), results(folder / "k.ll", len(lines))
    if isinstance(ours, str) or isinstance(theirs, str):
        return f"from source: {ours}" if isinstance(ours, str) else f"from clang's IR: {theirs}"
    for number, (got, wanted) in enumerate(zip(ours, theirs)):
        if got != wanted:
            return f"line {number}, {lines[number - 1][:300]}: {got[0]:#x} of type {got[1]}, not {wanted[0]:#x} of type {wanted[1]}"
    return None if any(kind for _, kind in ours) else "it showed nothing"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", default="0:100", metavar="A:B")
    parser.add_argument("--show", type=int, metavar="SEED", help="print this seed's kernel and stop")
    args = parser.parse_args()
    if args.show is not None:
        print(kernel(args.show), end="")
        return
    if "LANEWISE_BUILD" not in os.environ:
        parser.error("set LANEWISE_BUILD to the folder that holds lanewise")
    seeds, passed = range(*map(int, args.seeds.split(":"))), 0
    for seed in seeds:
        with tempfile.TemporaryDirectory() as folder:
            fault = difference(kernel(seed), Path(folder))
        passed += fault is None
        if fault:
            print(f"seed {seed}: {fault}", flush=True)
    print(f"{passed} of {len(seeds)}")
    sys.exit(passed < len(seeds))


if __name__ == "__main__":
    main()
