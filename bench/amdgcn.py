#!/usr/bin/env python3
"""Compares the `llc` shim with `llc-22 -O2` on bench/kernels: code, compile time and peak memory.

Both get the same input: each file as clang-22 optimises it, with libclc linked in. The big module holds ten copies of
every kernel. Times are the least processor time of a whole process. It needs clang-22, llvm-22 and libclc-22.
"""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

TRIPLE = "amdgcn-amd-amdhsa"
COPIES = 10
INSTRUCTION = re.compile(r"^\s*(?:[sv]|ds|t?buffer|flat|global|scratch|image)_\w+.*", re.M)
# A child's peak memory starts at its parent's, so measured runs start from a bare interpreter.
METER = (
    "import os,sys;_,s,u=os.wait4(os.posix_spawnp(sys.argv[1],sys.argv[1:],os.environ),0);"
    "print(u.ru_utime+u.ru_stime,u.ru_maxrss/1024);sys.exit(s!=0)"
)


def run(*command: str | Path, data: bytes = b"") -> bytes:
    return subprocess.run(command, input=data, stdout=subprocess.PIPE, check=True).stdout


def kernel_names(text: str) -> list[str]:
    return re.findall(r"amdgpu_kernel void @(\w+)", text)


def optimized(source: Path, cpu: str) -> str:
    library = next(x for x in run("dpkg", "-L", "libclc-22").decode().split() if x.endswith(f"/{TRIPLE}.bc"))
    flags = f"--target={TRIPLE} -mcpu={cpu} -mcode-object-version=5 -nogpulib -O2 -cl-std=CL1.2 -S -emit-llvm -o -"
    text = run("clang-22", *flags.split(), "-Xclang", "-mlink-builtin-bitcode", "-Xclang", library, source)
    keep = "-internalize-public-api-list=" + ",".join(kernel_names(text.decode()))
    return run("opt-22", "-S", "-passes=internalize,globaldce", keep, data=text).decode()


def sizes(llc: list[str], module: Path) -> list[tuple[int, int, int]]:
    """The instructions, VGPRs and scratch bytes of each kernel."""
    text = run(*llc, module, "-o", "-").decode()
    bodies = re.findall(r"^\w+:.*?^\.Lfunc_end", re.sub(";.*", "", text), re.M | re.S)
    scratch = map(int, re.findall(r"\.amdhsa_private_segment_fixed_size (\d+)", text))
    codes = [INSTRUCTION.findall(body) for body in bodies]
    vgprs = [1 + max(map(int, re.findall(r"\bv(?:\[\d+:)?(\d+)\b", "\n".join(code)))) for code in codes]
    return list(zip(map(len, codes), vgprs, scratch, strict=True))


def cost(llc: list[str], module: Path) -> tuple[float, float]:
    """Milliseconds and MiB."""
    command: list[str | Path] = [sys.executable, "-IS", "-c", METER, *llc, module, "-filetype=obj", "-o", "/dev/null"]
    seconds, memory = min(tuple(map(float, run(*command).split())) for _ in range(3))
    return 1e3 * seconds, memory


def compare(tools: list[list[str]], cpu: str, folder: Path) -> None:
    texts = [optimized(source, cpu) for source in sorted(Path(__file__).with_name("kernels").glob("*.cl"))]
    files = [folder / f"{index}.bc" for index in range(COPIES * len(texts))]
    for index, (file, text) in enumerate(zip(files, texts * COPIES, strict=True)):
        renamed = re.sub(rf"@({'|'.join(kernel_names(text))})\(", rf"@\1_{index}(", text)
        run("llvm-as-22", "-o", file, data=renamed.encode())
    big, singles = folder / "big.bc", files[: len(texts)]
    run("llvm-link-22", "-o", big, *files)
    ours, theirs = ([kernel for file in singles for kernel in sizes(tool, file)] for tool in tools)
    for column, name in enumerate(["instructions", "VGPRs"]):
        ratio = geometric_mean(a[column] / b[column] for a, b in zip(ours, theirs, strict=True))
        print(f"{cpu} {name}: {ratio:.2f}x over {len(ours)} kernels")
    print(f"{cpu} kernels with scratch: {sum(x[2] > 0 for x in ours)} against {sum(x[2] > 0 for x in theirs)}")
    one = [geometric_mean(cost(tool, file)[0] for file in singles) for tool in tools]
    times, memories = zip(*(cost(tool, big) for tool in tools), strict=True)
    for name, (a, b) in ("one file, ms", one), ("big module, ms", times), ("big module, MiB", memories):
        print(f"{cpu} {name}: {a:.1f} against {b:.1f} ({a / b:.3f}x)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cpu", default="gfx900,gfx1100")
    parser.add_argument("--lanewise", default="target/release/lanewise")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        run(args.lanewise, "shims", Path(name, "shims"))
        for cpu in args.cpu.split(","):
            compare([[f"{name}/shims/llc", "-O2"], ["llc-22", "-O2"]], cpu, Path(name))


if __name__ == "__main__":
    main()
