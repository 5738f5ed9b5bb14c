#!/usr/bin/env python3
"""Fills fuzz/corpus with the project's own samples and kernels, in each form that a fuzz target reads."""

from __future__ import annotations

import argparse
import hashlib
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SAMPLES = ROOT / "crates/lanewise/tests/data"
KERNELS = [
    ROOT / f"bench/kernels/{name}.cl" for name in ("saxpy", "reduce", "histogram", "mandelbrot", "black_scholes")
]
SOURCES = ["tests/run/*.cl", "tests/run/*.rs", "bench/kernels/*.cl", "bench/renderscript/*.rs"]
CLANGS = ["clang-14 -O1 -target spir", "clang-22 -O2 -target spir64", "clang-22 -O1 -g -target spir64"]
PROCESSORS = ["verde", "tonga", "gfx900", "gfx1030", "gfx1100"]
EXECUTABLE = 4


def through(command: str, data: bytes) -> bytes:
    """Nothing, if the tool refuses: not every sample has every form."""
    done = subprocess.run([*command.split(), "-", "-o", "-"], input=data, capture_output=True, check=False)
    return b"" if done.returncode else done.stdout


def modules() -> Iterator[bytes]:
    yield from (
        path.read_bytes() for path in sorted([*SAMPLES.rglob("*.ll"), *ROOT.glob("crates/gpu/amdgcn/tests/**/*.ll")])
    )
    for path in [*sorted(SAMPLES.glob("samples/*.cl")), *KERNELS]:
        yield from (through(f"{clang} -x cl -cl-std=CL2.0 -S -emit-llvm", path.read_bytes()) for clang in CLANGS)


def program_binary(module: bytes) -> bytes:
    return module and b"LANEWISE" + struct.pack("<IIQQ", 1, EXECUTABLE, 0, len(module)) + module


def forms(text: bytes, lanewise: Path, shims: str) -> Iterator[tuple[str, bytes]]:
    compile_to = f"{lanewise} compile --emit bin --target"
    yield "llvm_text", text
    for tool in "llvm-as-14", "llvm-as-22", f"{compile_to} llvm --llvm-version 7", f"{shims}/llvm-rs-as":
        yield "bitcode", through(tool, text)
    for tool in f"{compile_to} spirv", f"{shims}/llvm-spirv":
        yield "spirv", (words := through(tool, text))
        yield "spirv_text", through(f"{shims}/llvm-spirv -to-text", words)
    for module in text, through(f"{compile_to} llvm", text), words:
        yield "program_binary", program_binary(module)
    for processor in PROCESSORS:
        yield "code_object", through(f"{compile_to} amdgcn:{processor}", text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--lanewise", type=Path, default=Path("target/release/lanewise"))
    lanewise = parser.parse_args().lanewise
    with tempfile.TemporaryDirectory() as shims:
        subprocess.run([lanewise, "shims", shims], check=True)
        sources = [("c_source", path.read_bytes()) for pattern in SOURCES for path in ROOT.glob(pattern)]
        for target, data in sources + [form for text in modules() for form in forms(text, lanewise, shims) if form[1]]:
            (folder := ROOT / "fuzz/corpus" / target).mkdir(parents=True, exist_ok=True)
            (folder / hashlib.sha1(data).hexdigest()).write_bytes(data)


if __name__ == "__main__":
    main()
