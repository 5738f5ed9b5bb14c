#!/usr/bin/env python3
"""Time and peak memory of parsing and checking one OpenCL C file, beside `clang-22 -fsyntax-only`.

Build the parser first: cargo build --release -p lanewise-c --example parse
"""

from __future__ import annotations

import argparse
import subprocess
import sys
from pathlib import Path

from translation_speed import METER

# Clang's fastest way: without its driver, and with built-in functions declared on demand.
CLANG = "clang-22 -cc1 -x cl -triple spir64 -fsyntax-only -disable-free -w -finclude-default-header -fdeclare-opencl-builtins"


def measure(command: list[str], rounds: int) -> tuple[float, float]:
    """Milliseconds and MiB."""
    meter = [sys.executable, "-S", "-c", METER, str(rounds), *command]
    milliseconds, mebibytes = subprocess.run(meter, check=True, stdout=subprocess.PIPE, text=True).stdout.split()
    return float(milliseconds), float(mebibytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--rounds", type=int, default=5, help="the best is shown")
    parser.add_argument(
        "--at-least", type=float, default=0, help="exit 1 below this ratio, or with more memory than clang"
    )
    parser.add_argument("file")
    parser.add_argument("options", nargs=argparse.REMAINDER, help="-D, -I and -cl-std, for both")
    args = parser.parse_args()
    time, memory = measure([str(args.build / "examples/parse"), args.file, "-w", *args.options], args.rounds)
    clang_time, clang_memory = measure([*CLANG.split(), args.file, *args.options], args.rounds)
    print(f"Lanewise {time:8.1f} ms {memory:6.0f} MiB")
    print(f"clang-22 {clang_time:8.1f} ms {clang_memory:6.0f} MiB")
    print(f"{clang_time / time:.1f} times as fast")
    sys.exit(bool(args.at_least) and (clang_time / time < args.at_least or memory > clang_memory))


if __name__ == "__main__":
    main()
