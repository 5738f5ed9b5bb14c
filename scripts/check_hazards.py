#!/usr/bin/env python3
"""Would LLVM add a wait to the product's AMD code?

Each input is compiled to assembly, which `llvm-mc-22` turns into instructions and this script into MIR. LLVM's own
passes for hazards then run on that, and every instruction that they add is a fault. A file that cannot be checked is
one too. An input named `NAME.CPU.ll` is checked only on that processor.

With `--drop`, the product's own guards are removed first, to show that the check can fail. The product is taken from
the folder $LANEWISE_BUILD.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

TRIPLE = "amdgcn-amd-amdhsa"
GUARD = re.compile(r"S_NOP|S_WAITCNT_DEPCTR|V_NOP")
BRANCH = re.compile(r"S_C?BRANCH")
HAS_NO_RESULT = re.compile(r"STORE|DS_WRITE|^S_(CMP|WAIT|C?BRANCH|NOP|END|BARR)|^V_CMP.*e32")
SETS_SCC = re.compile(r"S_(AND|OR|XOR|ADD|SUB|LSH|ASH|CMP|BFE|MIN|MAX|NOT|ABS)")
LABEL_OR_INSTRUCTION = re.compile(r"^(\.LBB\w+):|<MCInst #\d+ (\w+)((?:\s*;\s*<MCOperand [^>]*>)*)", re.M)
MIR_INSTRUCTION = re.compile(r"^    (?:\S.* = )?(?:\w+ )*?([A-Z]+_\w+).*", re.M)


class Unchecked(Exception):
    pass


@dataclass
class Pseudo:
    """An instruction as LLVM's passes know it, which is not the one of any processor."""

    name: str
    results: int
    implicit: list[str] = field(default_factory=list)

    def line(self, operands: list[str]) -> str:
        if self.name.startswith("BUFFER_ATOMIC"):
            operands = operands[:-1]
        if self.name in ("S_MOVK_I32", "S_ADDK_I32", "S_MULK_I32"):
            operands = [*operands[:-1], str((int(operands[-1]) + 0x8000) % 0x10000 - 0x8000)]
        results, sources = operands[: self.results], operands[self.results :]
        if self.name.endswith("_gfx11_e64"):
            results = [f"early-clobber {result}" for result in results]
        return f"{', '.join(results) + ' = ' if results else ''}{self.name} {', '.join(sources + self.implicit)}"


def run(*command: str | Path, text: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, input=text, text=True, capture_output=True)


def mir_operand(kind: str, value: str) -> str:
    if kind == "Reg":
        return "$" + re.sub(r"_(gfx\w*|vi|ci)$", "", value).lower()
    if kind == "Imm":
        return value
    return f"%bb.{value}" if value.startswith(".LBB") else "0"


class Checker:
    def __init__(self, processor: str, drops_guards: bool) -> None:
        self.processor, self.drops_guards = processor, drops_guards
        self.generation = int(processor[3:-2])
        self.pseudos: dict[str, Pseudo] = {}
        self.instructions = 0

    def llc(self, mir: str) -> subprocess.CompletedProcess[str]:
        # The second pass knows of RDNA 4's SGPRs.
        passes = "-run-pass=post-RA-hazard-rec,amdgpu-wait-sgpr-hazards"
        target = f"-mtriple={TRIPLE}", f"-mcpu={self.processor}"
        return run("llc-22", "--disable-symbolication", *target, passes, "-x", "mir", "-o", "-", text=mir)

    def pseudo_names(self, real: str) -> list[str]:
        """The likeliest first. The last is the real one, which has the same operands and flags."""
        name = re.sub(r"(_gfx\d+a?|_vi|_ci|_si)+$", "", real)
        if self.generation == 8:
            name = re.sub(r"^V_(ADD|SUB|SUBREV)_U32", r"V_\1_CO_U32", name)
        if self.generation < 8:
            name = re.sub(r"^V_(ADD|SUB|SUBREV)_I32", r"V_\1_CO_U32", name)
        name = re.sub(r"^V_(ADD|SUB|SUBREV)_NC_U32", r"V_\1_U32", name)
        name = re.sub(r"^V_(ADDC|SUBB|SUBBREV)_CO_U32", r"V_\1_U32", name)
        for plain, carrying in [("ADD", "ADDC"), ("SUB", "SUBB"), ("SUBREV", "SUBBREV")]:
            name = name.replace(f"V_{plain}_CO_CI_U32", f"V_{carrying}_U32")
        if self.generation == 11 and re.match("V_MAD_[IU]64", name):
            name = name[: len("V_MAD_U64_U32")] + "_gfx11_e64"
        if name.startswith("DS_") and self.generation >= 9:
            return [name + "_gfx9", name, real]
        return [name, name + "_e64", name + "_e32", name.removesuffix("_e64"), real]

    def find_pseudo(self, real: str, operands: list[str]) -> Pseudo:
        """Follows LLVM's complaints about a function of this one instruction."""
        names = self.pseudo_names(real)
        starts_with_register = bool(operands) and operands[0].startswith("$")
        pseudo = Pseudo(names.pop(0), int(starts_with_register and not HAS_NO_RESULT.search(real)))
        pseudo.implicit += [] if real.startswith("S_") else ["implicit $mode", "implicit $exec"]
        pseudo.implicit += ["implicit-def $scc"] if SETS_SCC.match(real) else []
        operands = [re.sub(r"%bb\..*", "%bb.0", operand) for operand in operands]
        for _ in range(12):
            complaint = self.llc(f"---\nname: f\nbody: |\n  bb.0:\n    {pseudo.line(operands)}\n...\n").stderr
            if re.search("unknown machine instruction|Extra explicit operand|Too few operands", complaint) and names:
                pseudo.name = names.pop(0)
            elif missing := re.search(r"missing implicit register operand '(.*)'", complaint):
                pseudo.implicit.append(missing[1])
            elif "Explicit definition marked as use" in complaint:
                pseudo.results += 1
            elif "Explicit operand marked as def" in complaint:
                pseudo.results -= 1
            else:
                break
        return pseudo

    def mir_body(self, listing: str) -> str:
        blocks: list[list[str]] = [[]]
        block_of = {}
        for label, real, listed in LABEL_OR_INSTRUCTION.findall(listing):
            if label:
                block_of[label] = len(blocks)
                blocks.append([])
            elif not (self.drops_guards and GUARD.match(real)):
                operands = [mir_operand(*found) for found in re.findall(r"<MCOperand (\w+):([^>]*)>", listed)]
                if real not in self.pseudos:
                    self.pseudos[real] = self.find_pseudo(real, operands)
                blocks[-1].append(f"    {self.pseudos[real].line(operands)}\n")
                blocks += [[]] if BRANCH.match(real) else []
        body = "".join(f"  bb.{number}:\n{''.join(lines)}" for number, lines in enumerate(blocks))
        return re.sub(r"%bb\.(\.LBB\w+)", lambda target: f"%bb.{block_of[target[1]]}", body)

    def mir(self, source: Path) -> str:
        product = Path(os.environ["LANEWISE_BUILD"], "lanewise")
        compiled = run(product, "compile", source, "--target", f"amdgcn:{self.processor}", "--emit", "text", "-o", "-")
        listed = run("llvm-mc-22", f"-triple={TRIPLE}", f"-mcpu={self.processor}", "-show-inst", text=compiled.stdout)
        if compiled.returncode or listed.returncode:
            raise Unchecked((compiled.stderr + listed.stderr)[:300])
        kernels = re.findall(r"\.amdhsa_kernel (\w+)", listed.stdout)
        declarations, functions = "", ""
        for name, listing in re.findall(r"^(\w+):\n(.*?)^\.Lfunc_end", listed.stdout, re.S | re.M):
            # A kernel starts with no hazard pending, and any other function with all.
            declarations += f"  define {'amdgpu_kernel ' * (name in kernels)}void @{name}() {{ ret void }}\n"
            functions += f"---\nname: {name}\nbody: |\n{self.mir_body(listing)}...\n"
        if not functions:
            raise Unchecked("it has no function")
        return f"--- |\n{declarations}...\n{functions}"

    def additions(self, source: Path) -> list[str]:
        """Each instruction that LLVM adds, among its neighbours."""
        mir = self.mir(source)
        done = self.llc(mir)
        if done.returncode:
            refusals = re.findall(r"Bad machine code: (.*) \*\*\*(?:\n- .*)*?\n- instruction: (.*)", done.stderr)
            raise Unchecked(str(list(dict(refusals).items())[:3] or done.stderr[:300]))
        ours, theirs = (list(MIR_INSTRUCTION.finditer(text)) for text in (mir, done.stdout))
        self.instructions += len(ours)
        added, matched = [], 0
        for index, instruction in enumerate(theirs):
            if matched < len(ours) and ours[matched][1] == instruction[1]:
                matched += 1
            else:
                added.append("\n".join(near[0][:140] for near in theirs[max(0, index - 3) : index + 2]))
        return added


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--cpu", required=True, help="one processor such as gfx942, or several between commas")
    parser.add_argument("--drop", action="store_true")
    args = parser.parse_args()
    if "LANEWISE_BUILD" not in os.environ:
        parser.error("set LANEWISE_BUILD to the folder that holds lanewise")
    faults = 0
    for processor in args.cpu.split(","):
        checker, added, unchecked = Checker(processor, args.drop), 0, 0
        for source in args.inputs:
            if ".gfx" in source.name and f".{processor}." not in source.name:
                continue
            try:
                additions = checker.additions(source)
            except Unchecked as why:
                print(f"{source} on {processor} was not checked: {why}")
                unchecked += 1
                continue
            added += len(additions)
            if additions and not args.drop:
                print(f"{source} on {processor}: LLVM adds {len(additions)}, first the fourth of\n{additions[0]}")
        print(f"{processor}: LLVM adds {added} to {checker.instructions} instructions; {unchecked} files unchecked")
        faults += added + unchecked
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
