#!/usr/bin/env python3
"""Writes random LLVM IR with odd types, constant expressions and intrinsics, and sends it through both translators.

LLVM 22 runs each function on the host, and gives the right results.

  spirv   `compile --target spirv` must pass spirv-val, and give those results in the interpreter; so must what
          spirv-opt makes of it. It must also come back as LLVM IR that LLVM 22 verifies.
  14, 7   `compile --llvm-version` must give them under that release's lli. $LLI_7 names LLVM 7's; by default 14's runs both.
"""

from __future__ import annotations

import argparse
import itertools
import os
import random
import struct
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

INPUTS = 16
WIDTHS = [1, 2, 7, 8, 8, 16, 24, 32, 32, 33, 48, 64, 64, 65, 96, 128, 128, 200]
LANES = [0, 0, 0, 0, 1, 2, 3, 4, 5, 6, 8]
SAME = "smin smax umin umax sadd.sat ssub.sat uadd.sat usub.sat".split()
REDUCTIONS = "add mul and or xor smin smax umin umax".split()
PREDICATES = "eq ne ult ule ugt uge slt sle sgt sge".split()


@dataclass(frozen=True)
class Type:
    """An integer, or a vector of `lanes` of them."""

    bits: int
    lanes: int = 0

    def __str__(self) -> str:
        return self.of(f"i{self.bits}")

    def of(self, lane: str) -> str:
        return f"<{self.lanes} x {lane}>" if self.lanes else lane

    def splat(self, number: int) -> str:
        number %= 1 << self.bits
        return f"splat (i{self.bits} {number})" if self.lanes else str(number)

    def size(self) -> int:
        return self.bits * max(self.lanes, 1)


class Program:
    """A function of two `i64`. No operation is given operands for which it is undefined."""

    def __init__(self, seed: int, lane_widths: list[int]) -> None:
        self.lane_widths = lane_widths
        self.rng = random.Random(seed)
        self.lines: list[str] = []
        self.globals: list[str] = []
        self.values = [(Type(64), "%a"), (Type(64), "%b")]
        self.block = "entry"
        steps = [self.arithmetic, self.arithmetic, self.intrinsic, self.intrinsic, self.overflow, self.lanes, self.floats]
        steps += [self.memory, self.aggregate, self.call, self.branch, self.expression, self.masked, self.atomic]
        for _ in range(14):
            lanes = self.rng.choice(LANES)
            ty = Type(self.rng.choice(lane_widths if lanes else WIDTHS), lanes)
            ty = ty if ty.size() <= 512 else Type(ty.bits)
            self.values.append(self.rng.choice(steps)(ty))
        self.result = "0"
        for ty, value in self.values[2:]:
            for piece in self.pieces(ty, value):
                self.result = self.emit(f"add i64 {self.emit(f'mul i64 {self.result}, 1000003')}, {piece}")

    def emit(self, text: str) -> str:
        self.lines.append(f"%v{len(self.lines)} = {text}")
        return f"%v{len(self.lines) - 1}"

    def resize(self, old: Type, value: str, new: Type, extend: str = "zext") -> str:
        return value if old == new else self.emit(f"{'trunc' if new.bits < old.bits else extend} {old} {value} to {new}")

    def pieces(self, ty: Type, value: str) -> list[str]:
        if ty.lanes:
            lanes = [self.emit(f"extractelement {ty} {value}, i32 {lane}") for lane in range(ty.lanes)]
            return [piece for lane in lanes for piece in self.pieces(Type(ty.bits), lane)]
        return [self.resize(ty, self.emit(f"lshr {ty} {value}, {low}"), Type(64)) for low in range(0, ty.bits, 64)]

    def pick(self, ty: Type) -> str:
        """A value of this type, from those so far."""
        old, value = self.rng.choice(self.values)
        if self.rng.random() < 0.1:
            return ty.splat(self.rng.choice([0, 1, -1, 1 << ty.bits - 1, self.rng.getrandbits(ty.bits)]))
        if old.lanes == ty.lanes:
            return self.resize(old, value, ty, self.rng.choice(["zext", "sext"]))
        whole, wanted = Type(old.size()), Type(ty.size())
        value = self.resize(whole, self.emit(f"bitcast {old} {value} to {whole}"), wanted, "sext")
        value = self.emit(f"mul {wanted} {value}, {wanted.splat(self.rng.getrandbits(wanted.bits) | 1)}")
        return self.emit(f"bitcast {wanted} {value} to {ty}")

    def below(self, ty: Type, limit: int) -> str:
        mask = (1 << limit.bit_length() - 1) - 1
        return self.emit(f"and {ty} {self.pick(ty)}, {ty.splat(mask)}")

    def arithmetic(self, ty: Type) -> tuple[Type, str]:
        left, name = self.pick(ty), self.rng.choice("add sub mul xor shl lshr ashr udiv sdiv urem srem icmp".split())
        if name == "icmp":
            return Type(1, ty.lanes), self.emit(f"icmp {self.rng.choice(PREDICATES)} {ty} {left}, {self.pick(ty)}")
        if name[1:] in ("div", "rem") and ty.bits > 1:
            right = self.emit(f"or {ty} {self.emit(f'lshr {ty} {self.pick(ty)}, {ty.splat(1)}')}, {ty.splat(1)}")
            return ty, self.emit(f"{name} {ty} {left}, {right}")
        if "sh" in name:
            return ty, self.emit(f"{name} {ty} {left}, {self.below(ty, ty.bits)}")
        return ty, self.emit(f"{name if len(name) == 3 else 'or'} {ty} {left}, {self.pick(ty)}")

    def intrinsic(self, ty: Type) -> tuple[Type, str]:
        a, b, c = (f"{ty} {self.pick(ty)}" for _ in range(3))
        calls = [f"{self.rng.choice(SAME)}({a}, {b})", f"{self.rng.choice(['abs', 'ctlz', 'cttz'])}({a}, i1 0)"]
        calls += [f"ctpop({a})", f"bitreverse({a})", f"fsh{self.rng.choice('lr')}({a}, {b}, {c})"]
        calls += [f"{self.rng.choice('su')}shl.sat({a}, {ty} {self.below(ty, ty.bits)})"]
        calls += [f"bswap({a})"] * (ty.bits % 16 == 0) + [f"{self.rng.choice('su')}cmp({a}, {b})"] * (ty.bits > 1)
        return ty, self.emit(f"call {ty} @llvm.{self.rng.choice(calls)}")

    def overflow(self, ty: Type) -> tuple[Type, str]:
        name, pair = self.rng.choice("su") + self.rng.choice(["add", "sub", "mul"]), f"{{{ty}, {ty.of('i1')}}}"
        both = self.emit(f"call {pair} @llvm.{name}.with.overflow({ty} {self.pick(ty)}, {ty} {self.pick(ty)})")
        value, flag = (self.emit(f"extractvalue {pair} {both}, {index}") for index in range(2))
        return ty, self.emit(f"select {ty.of('i1')} {flag}, {ty} {self.pick(ty)}, {ty} {value}")

    def lanes(self, ty: Type) -> tuple[Type, str]:
        ty = Type(min(self.rng.choice(self.lane_widths), 96), ty.lanes or 4)
        lane, vector, index = Type(ty.bits), f"{ty} {self.pick(ty)}", self.below(Type(32), ty.lanes)
        other = Type(ty.bits, self.rng.randrange(1, 6))
        mask = ", ".join(f"i32 {self.rng.randrange(2 * ty.lanes)}" for _ in range(other.lanes))
        result, text = self.rng.choice(
            [
                (lane, f"call {lane} @llvm.vector.reduce.{self.rng.choice(REDUCTIONS)}({vector})"),
                (lane, f"extractelement {vector}, i32 {index}"),
                (ty, f"insertelement {vector}, {lane} {self.pick(lane)}, i32 {index}"),
                (ty, f"call {ty} @llvm.vector.reverse({vector})"),
                (other, f"shufflevector {vector}, {ty} {self.pick(ty)}, {other.of('i32')} <{mask}>"),
            ]
        )
        return result, self.emit(text)

    def floats(self, ty: Type) -> tuple[Type, str]:
        # The host has no conversions for wider integers to link with.
        ty, real = Type(min(ty.bits, 120), ty.lanes), ty.of(self.rng.choice(["float", "double"]))
        x, y = (f"{real} " + self.emit(f"{self.rng.choice('su')}itofp {ty} {self.pick(ty)} to {real}") for _ in range(2))
        words = Type(32, ty.lanes)
        power = self.emit(f"sub {words} {self.below(words, 8)}, {words.splat(4)}")
        calls = [f"maximum({x}, {y})", f"minimumnum({x}, {y})", f"copysign({x}, {y})", f"ldexp({x}, {words} {power})"]
        result = self.emit(f"call {real} @llvm.{self.rng.choice(calls)}")
        return ty, self.emit(f"call {ty} @llvm.fpto{self.rng.choice('su')}i.sat({real} {result})")

    def memory(self, ty: Type) -> tuple[Type, str]:
        """Writes one type and reads another. Each fills its bytes."""
        ty = ty if ty.size() % 8 == 0 else Type(ty.bits, 8) if ty.lanes and ty.bits < 64 else Type(ty.bits // 8 * 8 + 8)
        for access in (f"store {ty} {self.pick(ty)}", f"load {Type(self.rng.choice([8, 24, 56, 72]))}"):
            address = self.emit(f"getelementptr i8, ptr %memory, i64 {self.below(Type(64), 8)}")
            self.lines.append(f"{'%v' + str(len(self.lines)) + ' = ' if access[0] == 'l' else ''}{access}, ptr {address}, align 1")
        return Type(int(access[6:])), f"%v{len(self.lines) - 1}"

    def aggregate(self, ty: Type) -> tuple[Type, str]:
        whole = f"<{{i8, [2 x {ty}], {{i16, i8}}}}>"
        first = self.emit(f"insertvalue {whole} zeroinitializer, {ty} {self.pick(ty)}, 1, 1")
        second = self.emit(f"insertvalue {whole} {first}, i8 {self.pick(Type(8))}, 2, 1")
        chosen = self.emit(f"select i1 {self.pick(Type(1))}, {whole} {second}, {whole} zeroinitializer")
        place = self.emit(f"alloca {whole}")
        self.lines.append(f"store {whole} {chosen}, ptr {place}")
        row = self.emit(f"extractvalue {whole} {self.emit(f'load {whole}, ptr {place}')}, 1")
        return ty, self.emit(f"extractvalue [2 x {ty}] {row}, 1")

    def call(self, ty: Type) -> tuple[Type, str]:
        name = f"@f{len(self.globals)}"
        self.globals.append(f"define internal {ty} {name}({ty} %x, i32 %y, {ty} %z) {{\n%r = sub {ty} %x, %z\nret {ty} %r\n}}")
        return ty, self.emit(f"call {ty} {name}({ty} {self.pick(ty)}, i32 0, {ty} {self.pick(ty)})")

    def branch(self, ty: Type) -> tuple[Type, str]:
        selector, name = Type(ty.bits), f"b{len(self.lines)}"
        first, second, chosen = self.pick(ty), self.pick(ty), self.below(selector, 4)
        self.lines.append(f"switch {selector} {chosen}, label %{name}.end [{selector} 1, label %{name}]")
        self.lines.append(f"{name}:\nbr label %{name}.end\n{name}.end:")
        before, self.block = self.block, f"{name}.end"
        return ty, self.emit(f"phi {ty} [{first}, %{before}], [{second}, %{name}]")

    def expression(self, ty: Type) -> tuple[Type, str]:
        """Reads a table through a constant address, and adds the distance between two addresses."""
        ty, name = Type(ty.bits), f"@g{len(self.globals)}"
        entries = ", ".join(f"{ty} {self.rng.getrandbits(ty.bits)}" for _ in range(3))
        self.globals.append(f"{name} = internal addrspace(1) constant [3 x {ty}] [{entries}]")
        index = self.rng.randrange(3)
        self.globals.append(
            f"{name}.at = internal addrspace(1) constant ptr addrspace(1) getelementptr ({ty}, ptr addrspace(1) {name}, i32 {index})"
        )
        entry = self.emit(f"load {ty}, ptr addrspace(1) {self.emit(f'load ptr addrspace(1), ptr addrspace(1) {name}.at')}")
        later = f"ptrtoint (ptr addrspace(1) getelementptr (i8, ptr addrspace(1) {name}, i32 {index}) to {ty})"
        return ty, self.emit(f"add {ty} {entry}, sub ({ty} {later}, {ty} ptrtoint (ptr addrspace(1) {name} to {ty}))")

    def masked(self, ty: Type) -> tuple[Type, str]:
        ty = Type(self.rng.choice([8, 16, 32]), ty.lanes or 4)
        words = Type(32, ty.lanes)
        mask, other = (f"{ty.of('i1')} {self.pick(Type(1, ty.lanes))}" for _ in range(2))
        row = "ptr align 4 %memory"
        scattered = f"{ty.of('ptr')} align 4 " + self.emit(f"getelementptr i32, ptr %memory, {words} {self.below(words, 8)}")
        store = self.rng.choice([f"store({ty} $, {row}", f"compressstore({ty} $, {row}", f"scatter({ty} $, {scattered}"])
        self.lines.append(f"call void @llvm.masked.{store.replace('$', self.pick(ty))}, {mask})")
        load = self.rng.choice([f"load({row}", f"expandload({row}", f"gather({scattered}"])
        return ty, self.emit(f"call {ty} @llvm.masked.{load}, {other}, {ty} {self.pick(ty)})")

    def atomic(self, ty: Type) -> tuple[Type, str]:
        name = self.rng.choice("xchg nand umax uinc_wrap udec_wrap usub_cond usub_sat".split())
        return Type(32), self.emit(f"atomicrmw {name} ptr addrspace(1) %cell, i32 {self.pick(Type(32))} monotonic")

    def text(self) -> str:
        head = "define internal i64 @compute(i64 %a, i64 %b, ptr addrspace(1) %cell) {\nentry:"
        memory = ["%memory = alloca [10 x i64], align 8", "store [10 x i64] zeroinitializer, ptr %memory"]
        return "\n".join([*self.globals, head, *memory, *self.lines, f"ret i64 {self.result}", "}\n"])


KERNEL = """target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024"
target triple = "spir64-unknown-unknown"
declare spir_func i64 @_Z13get_global_idj(i32)
define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %i = call spir_func i64 @_Z13get_global_idj(i32 0)
  %pair = getelementptr [2 x i64], ptr addrspace(1) %in, i64 %i
  %second = getelementptr i64, ptr addrspace(1) %pair, i64 1
  %a = load i64, ptr addrspace(1) %pair
  %b = load i64, ptr addrspace(1) %second
  %cell = getelementptr i64, ptr addrspace(1) %out, i64 %i
  %r = call i64 @compute(i64 %a, i64 %b, ptr addrspace(1) %cell)
  store i64 %r, ptr addrspace(1) %cell
  ret void
}
"""


def host_program(inputs: list[int]) -> str:
    calls = "".join(
        f"""store i32 0, ptr addrspace(1) @cell
            %r{i} = call i64 @compute(i64 {inputs[2 * i]}, i64 {inputs[2 * i + 1]}, ptr addrspace(1) @cell)
            call i32 (ptr, ...) @printf(ptr @format, i64 %r{i})\n"""
        for i in range(INPUTS)
    )
    return f"""target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
        target triple = "x86_64-unknown-linux-gnu"
        @cell = addrspace(1) global i32 0
        @format = constant [5 x i8] c"%lu \\00"
        declare i32 @printf(ptr, ...)
        define i32 @main() {{\n{calls}ret i32 0\n}}\n"""


class Failure(Exception):
    pass


def check(seed: int, route: str, lanewise: Path, folder: Path) -> bool:
    """False if LLVM 22 itself cannot run the function."""

    def run(*words: str | Path) -> str:
        done = subprocess.run(words, cwd=folder, capture_output=True, text=True, errors="replace", timeout=30)
        if done.returncode:
            raise Failure(f"{Path(words[0]).name} {' '.join(map(str, words[1:5]))}: {done.stderr[:300]}")
        return done.stdout

    def compare(route: str, results: list[int]) -> None:
        if results != expected:
            raise Failure(f"{route}: wrong results")

    rng = random.Random(seed)
    # The code generators of old releases get lanes of odd widths wrong by themselves.
    function = Program(seed, WIDTHS if route == "spirv" else [8, 16, 32, 64]).text()
    inputs = [rng.choice([0, 1, 2**63, 2**64 - 1, *(rng.getrandbits(64) for _ in range(6))]) for _ in range(2 * INPUTS)]
    (folder / "host.ll").write_text(host_program(inputs) + function)
    run("llvm-as-22", "host.ll")
    try:
        expected = list(map(int, run("lli-22", "-O0", "host.bc").split()))
    except Failure:
        return False
    if route != "spirv":
        run(lanewise, "compile", "host.bc", "--target", "llvm", "--llvm-version", route, "-o", "old.bc")
        compare(route, list(map(int, run(os.environ.get(f"LLI_{route}", "lli-14"), "-O0", "old.bc").split())))
        return True
    (folder / "kernel.ll").write_text(KERNEL + function)
    (folder / "in.bin").write_bytes(struct.pack(f"{len(inputs)}Q", *inputs))
    run("llvm-as-22", "kernel.ll")
    run(lanewise, "compile", "kernel.bc", "--target", "spirv", "-o", "k.spv")
    run("spirv-val", "k.spv")
    run("spirv-opt", "--inline-entry-points-exhaustive", "--merge-blocks", "--compact-ids", "k.spv", "-o", "other.spv")
    for module in ("k.spv", "other.spv"):
        run(lanewise, "compile", module, "--target", "llvm", "-o", "back.bc")
        run("llvm-link-22", "back.bc", "-o", os.devnull)
        buffers = ["--alloc", f"i=ulong:{2 * INPUTS}:in.bin", "--alloc", f"o=ulong:{INPUTS}", "--set", "in=i", "--set", "out=o"]
        run(lanewise, "run", module, "--device", "interp", *buffers, "--launch", "k", "--size", str(INPUTS), "--save", "o=out.bin")
        compare(module, list(struct.unpack(f"{INPUTS}Q", (folder / "out.bin").read_bytes())))
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", default="0:50", metavar="FIRST:END")
    parser.add_argument("--routes", default="spirv,14,7")
    parser.add_argument("--keep", type=Path, help="a folder in which the files of the last seed stay")
    args = parser.parse_args()
    lanewise = Path(os.environ.get("LANEWISE_BUILD", "target/release"), "lanewise").resolve()
    right, failures = 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        for seed, route in itertools.product(range(*map(int, args.seeds.split(":"))), args.routes.split(",")):
            try:
                right += check(seed, route, lanewise, args.keep or Path(scratch))
            except (Failure, subprocess.TimeoutExpired) as failure:
                failures += 1
                print(f"seed {seed}: {failure}", flush=True)
    print(f"{right} of {right + failures} functions are right")
    sys.exit(failures > 0 or right == 0)


if __name__ == "__main__":
    main()
