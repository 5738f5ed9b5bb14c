#!/usr/bin/env python3
"""Times `lanewise compile --target cpu` against `opt-22 -O2` followed by `llc-22`, on each kernel's unoptimised LLVM IR.

The peers get the IR for x86-64, with the built-ins left as calls, so they compile less than Lanewise does.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

BENCH = Path(__file__).resolve().parent
ROUNDS = 5


def best_time(*commands: list[str | Path]) -> float:
    def once() -> float:
        began = time.perf_counter()
        for command in commands:
            subprocess.run(command, check=True)
        return time.perf_counter() - began

    return min(once() for _ in range(ROUNDS))


def main() -> None:
    ratios = []
    with tempfile.TemporaryDirectory() as folder:
        own, theirs, optimised, out = (Path(folder, name) for name in ("own.bc", "theirs.bc", "optimised.bc", "out"))
        for source in sorted(BENCH.glob("kernels/*.cl")):
            for target, path in ("spir64", own), ("x86_64-linux-gnu", theirs):
                flags = [
                    "-target",
                    target,
                    "-cl-std=CL1.2",
                    "-w",
                    "-O2",
                    "-Xclang",
                    "-disable-llvm-passes",
                    "-emit-llvm",
                    "-c",
                ]
                subprocess.run(["clang-22", *flags, source, "-o", path], check=True)
            ours = best_time([BENCH.parent / "target/release/lanewise", "compile", own, "--target", "cpu", "-o", out])
            llc: list[str | Path] = ["llc-22", "-mcpu=x86-64-v3", "-filetype=obj", optimised, "-o", out]
            peers = best_time(["opt-22", "-O2", theirs, "-o", optimised], llc)
            ratios.append(peers / ours)
            print(f"{source.stem:14}{ours * 1e3:6.1f} ms{peers * 1e3:7.1f} ms{ratios[-1]:6.1f}x")
    print(f"median {statistics.median(ratios):.1f}x, least {min(ratios):.1f}x")


if __name__ == "__main__":
    main()
