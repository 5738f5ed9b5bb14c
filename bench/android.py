#!/usr/bin/env python3
"""Times the intrinsics of `lanewise android` on OpenJDK, through the x86-64 library that ships."""

import argparse
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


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


if __name__ == "__main__":
    main()
