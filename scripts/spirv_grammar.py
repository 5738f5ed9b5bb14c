#!/usr/bin/env python3
"""Writes crates/formats/spirv/src/grammar.txt from the JSON grammars of SPIRV-Headers.

usage: spirv_grammar.py HEADERS/include/spirv/unified1 > crates/formats/spirv/src/grammar.txt
"""

import json
import sys
from pathlib import Path
from typing import Any

PLAIN = {
    "IdResultType": "t", "IdResult": "r", "IdRef": "i", "IdScope": "i", "IdMemorySemantics": "i",
    "LiteralInteger": "n", "LiteralFloat": "n", "LiteralString": "s", "LiteralContextDependentNumber": "c",
    "LiteralExtInstInteger": "x", "LiteralSpecConstantOpInteger": "o", "PairLiteralIntegerIdRef": "p",
    "PairIdRefLiteralInteger": "q", "PairIdRefIdRef": "i",
}  # fmt: skip
SETS = {
    "OpenCL.std": "opencl.std.100",
    "GLSL.std.450": "glsl.std.450",
    "OpenCL.DebugInfo.100": "opencl.debuginfo.100",
    "NonSemantic.Shader.DebugInfo.100": "nonsemantic.shader.debuginfo.100",
}


def row(number: int, name: str, entry: dict[str, Any], known: set[str]) -> str:
    operands = entry.get("operands", entry.get("parameters", []))
    kinds = [PLAIN.get(x["kind"], x["kind"] if x["kind"] in known else "n") + x.get("quantifier", "") for x in operands]
    version = entry.get("version", "1.0").replace("None", "1.9")[2:]
    lists = [kinds, entry.get("capabilities", []), entry.get("extensions", []), entry.get("aliases", [])]
    return " ".join([str(number), name, version, *(",".join(x) for x in lists)]).rstrip()


def main() -> None:
    folder = Path(sys.argv[1])
    core = json.loads((folder / "spirv.core.grammar.json").read_text())
    debug = json.loads((folder / "extinst.opencl.debuginfo.100.grammar.json").read_text())
    enums = [x for x in core["operand_kinds"] + debug["operand_kinds"] if "enumerants" in x]
    known = {x["kind"] for x in enums}
    print("[Op]", *(row(x["opcode"], x["opname"][2:], x, known) for x in core["instructions"]), sep="\n")
    for kind in enums:
        print(f"[{kind['kind']}]" + "|" * (kind["category"] == "BitEnum"))
        for x in kind["enumerants"]:
            print(row(int(str(x["value"]), 0), x["enumerant"], x, known))
    for name, file in SETS.items():
        instructions = json.loads((folder / f"extinst.{file}.grammar.json").read_text())["instructions"]
        print(f"[{name}]", *(row(x["opcode"], x["opname"], x, known) for x in instructions), sep="\n")
    # The Khronos translator's own set has no JSON grammar.
    names = [
        f"NonSemanticAuxData{owner}{what}"
        for owner in ("Function", "GlobalVariable")
        for what in ("Metadata", "Attribute")
    ]
    print("[NonSemantic.AuxData]", *(f"{number} {name} 0 i*" for number, name in enumerate(names)), sep="\n")


if __name__ == "__main__":
    main()
