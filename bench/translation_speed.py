#!/usr/bin/env python3
"""Time and peak memory of llvm-as, llvm-dis and llvm-spirv, beside LLVM 22's tools and llvm-spirv-15."""

from __future__ import annotations

import argparse
import random
import subprocess
import sys
import tempfile
from pathlib import Path

HEAD = """target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64-unknown-unknown"
declare spir_func i64 @_Z13get_global_idj(i32)
declare spir_func float @_Z4sqrtf(float)
"""
STEPS, STEP_INSTRUCTIONS = 20, 10
# A child's peak memory starts at its parent's, so the runs start from a bare interpreter.
METER = """import os, sys, time
best = 1e9
for _ in range(int(sys.argv[1])):
    began = time.perf_counter()
    _, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
    best = min(best, time.perf_counter() - began)
    assert status == 0
print(best * 1e3, usage.ru_maxrss / 1024)"""


def module(instructions: int) -> str:
    """Kernels of loads, arithmetic, calls, branches and stores, with named values and typed pointers."""
    rng, pointer, text = random.Random(1), "float addrspace(1)*", [HEAD]
    for kernel in range(max(instructions // (STEPS * STEP_INSTRUCTIONS), 1)):
        text.append(f"define spir_kernel void @k{kernel}({pointer} %data, float %x0) {{\nb0:\n")
        text.append("  %id = call spir_func i64 @_Z13get_global_idj(i32 0)\n")
        text += [
            f"""  %at{i} = add nsw i64 %id, {rng.randrange(4096)}
  %p{i} = getelementptr inbounds float, {pointer} %data, i64 %at{i}
  %v{i} = load float, {pointer} %p{i}, align 4
  %c{i} = fcmp ogt float %v{i}, %x{i}
  br i1 %c{i}, label %t{i}, label %b{i + 1}
t{i}:
  %s{i} = call spir_func float @_Z4sqrtf(float %v{i})
  %m{i} = fmul float %s{i}, {rng.randrange(64)}.5
  store float %m{i}, {pointer} %p{i}, align 4
  br label %b{i + 1}
b{i + 1}:
  %x{i + 1} = phi float [ %x{i}, %b{i} ], [ %m{i}, %t{i} ]
"""
            for i in range(STEPS)
        ]
        text.append("  ret void\n}\n")
    return "".join(text)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path("target/release"))
    parser.add_argument("--rounds", type=int, default=5, help="the best is shown")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        subprocess.run([args.build / "lanewise", "shims", folder], check=True)

        def compare(title: str, tool: str, release: int, *words: str) -> None:
            """The peer runs last, so that both read its output in the next step."""
            meter = [sys.executable, "-SI", "-c", METER, str(args.rounds)]
            runs = (
                subprocess.check_output([*meter, program, *words], cwd=folder)
                for program in (f"./{tool}", f"{tool}-{release}")
            )
            (time, memory), (peer_time, peer_memory) = (map(float, run.split()) for run in runs)
            own, peer = f"{time:7.1f} ms {memory:4.0f} MiB", f"{peer_time:7.1f} ms {peer_memory:4.0f} MiB"
            print(f"{title:28}{own}   {tool}-{release}{peer}   {peer_time / time:4.1f}x")

        (folder / "m.ll").write_text(module(100_000))
        compare("100,000: text to bitcode", "llvm-as", 22, "m.ll", "-o", "m.bc")
        compare("100,000: bitcode to text", "llvm-dis", 22, "m.bc", "-o", "out.ll")
        for size in (200, 20_000):
            subprocess.run(["llvm-as-15", "-o", folder / "m.bc"], input=module(size).encode(), check=True)
            compare(f"{size:,}: to SPIR-V", "llvm-spirv", 15, "m.bc", "-o", "m.spv")
            compare(f"{size:,}: from SPIR-V", "llvm-spirv", 15, "-r", "m.spv", "-o", "out.bc")


if __name__ == "__main__":
    main()
