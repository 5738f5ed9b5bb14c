#!/usr/bin/env python3
"""Times the intrinsics of `lanewise android` on OpenJDK, through the x86-64 library that ships, and NumPy's BLAS."""

import argparse
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
SIDE = 1024


def time_peer(name: str, columns: int) -> None:
    left = np.ones((SIDE, SIDE), np.float32)
    right = np.ones((SIDE, columns), np.float32)
    best = min(timeit.repeat(lambda: left @ right, number=1, repeat=5))
    print(f"{name + ' in NumPy':22} {1000 * best:7.1f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", type=Path, default=ROOT / "target/release/lanewise")
    lanewise = parser.parse_args().lanewise
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([lanewise, "android", folder, "-o", folder], check=True, stdout=subprocess.DEVNULL)
        sources = [*Path(folder).rglob("*.java"), *ROOT.glob("crates/lanewise/tests/android/platform/*.java")]
        subprocess.run(["javac", "-d", folder, ROOT / "bench/TimeIntrinsics.java", *sources], check=True)
        libraries = f"-Djava.library.path={folder}/jniLibs/x86_64"
        subprocess.run(["java", libraries, "-cp", folder, "TimeIntrinsics"], check=True)
    time_peer("SGEMM", SIDE)
    time_peer("SGEMV", 1)


if __name__ == "__main__":
    main()
