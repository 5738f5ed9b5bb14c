#!/usr/bin/env python3
"""Does Lanewise give the same bytes on another host as on x86-64 Linux?

It runs the examples, compiles for each target, builds the Android example, and uses a drop-in tool, the cache and the
OpenCL driver. Build first, with `cargo build --release` and `scripts/release.sh HOST`.
"""

from __future__ import annotations

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILDS = Path(os.environ.get("CARGO_TARGET_DIR", ROOT / "target")).resolve()
# Each host's C compiler, the suffix of its programs, and its driver.
HOSTS = {
    "x86_64-pc-windows-gnu": ("x86_64-w64-mingw32-gcc", ".exe", "lanewise_opencl.dll"),
    "aarch64-unknown-linux-gnu": ("aarch64-linux-gnu-gcc", "", "liblanewise_opencl.so"),
}
KERNEL_TARGETS = "llvm spirv vulkan cpu:x86-64 cpu:aarch64 cpu:armv7 amdgcn:gfx900 amdgcn:gfx1100".split()
SCRIPT_TARGETS = "llvm vulkan cpu:x86-64 cpu:aarch64".split()
SWIRL = "run swirl.cl --in harbour.png --out"


def commands() -> list[str]:
    sources = [("swirl.cl", KERNEL_TARGETS), ("scan.cl", KERNEL_TARGETS), ("blur.rs", SCRIPT_TARGETS)]
    return [
        f"{SWIRL} out/swirl.png",
        "run color_matrix.rs --invoke setSaturation=1.4 --in harbour.png --out out/vivid.png",
        "check histogram.cl --set bins=uint:256 --set n=100 --launch histogram --in uchar:100 --size 64 --group 64"
        " --device cpu --device amdgcn-sim --save bins=out/bins.npy",
        *(
            f"compile {source} --target {target} -o out/{source}.{target.replace(':', '.')}"
            for source, targets in sources
            for target in targets
        ),
        "compile swirl.ll --target llvm --llvm-version 7 -o out/old.ll --depfile out/old.d",
        "android android-app -o out/android",
        # It must know the files for its own.
        "android android-app -o out/android",
    ]


class Session:
    """A folder with the examples, and a command that runs in it."""

    def __init__(self, folder: Path, runner: list[str], command: Path) -> None:
        self.folder, self.runner, self.command = folder, runner, command
        shutil.copytree(ROOT / "examples", folder)
        for name in ["kernels/scan.cl", "kernels/histogram.cl", "renderscript/blur.rs", "renderscript/color_matrix.rs"]:
            shutil.copy(ROOT / "bench" / name, folder)
        (folder / "out").mkdir()

    def run(self, program: Path, words: str, status: int = 0) -> str:
        environment = os.environ | {"LANEWISE_CACHE": "cache", "LANEWISE_TRACE": "time"}
        line = [*self.runner, str(program), *words.split()]
        # Wine's services would hold a pipe open for seconds.
        with (self.folder / "said").open("w+b") as log:
            done = subprocess.run(line, cwd=self.folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            log.seek(0)
            said = log.read().decode(errors="replace")
        require(done.returncode == status, f"`{program.name} {words}` gave {done.returncode}:\n{said[-2000:]}")
        return said

    def digests(self) -> list[str]:
        for words in commands():
            self.run(self.command, words)
        self.check_files()
        files = [path for path in (self.folder / "out").rglob("*") if path.is_file()]
        named = {path.relative_to(self.folder).as_posix(): path for path in files}
        return [f"{hashlib.sha256(path.read_bytes()).hexdigest()} {name}" for name, path in sorted(named.items())]

    def check_files(self) -> None:
        require("vectorize" not in self.run(self.command, f"{SWIRL} out/again.png"), "the cache is not used")
        require("is the input" in self.run(self.command, f"{SWIRL} ./harbour.png", status=1), "an input was replaced")
        for _ in range(2):
            self.run(self.command, "shims bin")
        self.run(self.folder / "bin" / f"llvm-as{self.command.suffix}", "swirl.ll -o=out/swirl.bc")
        (other := self.folder / "bin" / f"llc{self.command.suffix}").unlink()
        other.write_text("someone else's")
        self.run(self.command, "shims bin", status=1)

    def check_driver(self, compiler: str, driver: Path) -> None:
        program = self.folder / f"through_driver{self.command.suffix}"
        # Only these headers of the machine's suit another host.
        shutil.copytree("/usr/include/CL", self.folder / "include/CL")
        source = ROOT / "scripts/through_driver.c"
        subprocess.run([compiler, "-isystem", self.folder / "include", source, "-o", program], check=True)
        shutil.copy(driver, self.folder)
        self.run(program, f"./{driver.name}")
        require(driver.name in self.run(self.command, "devices --register vendors"), "the driver is not registered")


def require(holds: bool, fault: str) -> None:
    if not holds:
        sys.exit(fault)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("hosts", nargs="*", metavar="HOST", help=f"any of {', '.join(HOSTS)}")
    parser.add_argument("--digests", type=Path, metavar="FILE", help="write those of the `lanewise` in PATH, to compare")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        own = Path(shutil.which("lanewise") or "lanewise") if args.digests else BUILDS / "release/lanewise"
        right = Session(Path(scratch, "own"), [], own).digests()
        if args.digests:
            args.digests.write_bytes("".join(f"{line}\n" for line in right).encode())
        for host in args.hosts:
            compiler, suffix, driver = HOSTS[host]
            built = BUILDS / host / "release"
            session = Session(Path(scratch, host), [str(ROOT / "scripts/cross.sh"), host, "exec"], built / f"lanewise{suffix}")
            session.check_driver(compiler, built / driver)
            differing = sorted({line.split(" ", 1)[1] for line in set(right) ^ set(session.digests())})
            require(not differing, f"{host} differs in {', '.join(differing)}")
            print(f"{host}: the driver runs, and all {len(right)} files are the same")


if __name__ == "__main__":
    main()
