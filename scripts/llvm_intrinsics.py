#!/usr/bin/env python3
"""Writes crates/formats/llvm-io/src/tables/intrinsics.txt from the definitions that LLVM's releases install.

usage: llvm_intrinsics.py RELEASE:TBLGEN:INCLUDE... > crates/formats/llvm-io/src/tables/intrinsics.txt

For instance `14:llvm-tblgen-14:/usr/include/llvm-14`. The table is made from releases 7, 14 and 15.
`tables/intrinsics.rs` explains its notation.
"""

import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from typing import Any

Record = dict[str, Any]

DERIVED = {
    "LLVMMatchType": "same:{}", "LLVMExtendedType": "wide:{}", "LLVMTruncatedType": "narrow:{}",
    "LLVMHalfElementsVectorType": "half:{}", "LLVMVectorElementType": "lane:{}", "LLVMVectorOfBitcastsToInt": "ints:{}",
    "LLVMSubdivide2VectorType": "split2:{}", "LLVMSubdivide4VectorType": "split4:{}", "LLVMPointerTo": "p0:same:{}",
    "LLVMPointerToElt": "p0:lane:{}", "LLVMVectorOfAnyPointersToElt": "pointers:{}", "LLVMAnyPointerToElt": "pointer:lane:{}",
}  # fmt: skip
OVERLOADED = {"Any": "any", "iAny": "int", "fAny": "float", "vAny": "vector"}
RENAMED = {"isVoid": "...", "MetadataVT": "metadata", "OtherVT": "empty", "externref": "p10:empty", "funcref": "p20:i8"}


def pattern(records: Record, reference: Record) -> str:
    record = records[reference["def"]]
    kind = record["!superclasses"][-1]
    if kind in DERIVED:
        return DERIVED[kind].format(record["Number"])
    if kind in ("LLVMVectorSameWidth", "LLVMScalarOrSameVectorWidth"):
        return f"like:{record['Number']}:{record['ElTy']['def']}"
    if kind == "LLVMAnyPointerType":
        pointee = pattern(records, record["ElTy"])
        return "pointer" if pointee == "i8" or pointee in OVERLOADED.values() else f"pointer:{pointee}"
    if "AddrSpace" in record:
        return f"p{record['AddrSpace']}:{pattern(records, record['ElTy'])}"
    name: str = record["VT"]["def"]
    return (OVERLOADED | RENAMED).get(name, name)


def definitions(tblgen: str, include: str) -> dict[str, str]:
    command = [tblgen, "-dump-json", "-I", include, f"{include}/llvm/IR/Intrinsics.td"]
    records = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    signatures = {}
    for key in records["!instanceof"]["Intrinsic"]:
        record = records[key]
        name = record["LLVMName"].removeprefix("llvm.") or key.removeprefix("int_").replace("_", ".")
        results, parameters = ([pattern(records, ty) for ty in record[side]] for side in ("RetTypes", "ParamTypes"))
        signatures[name] = " ".join([*results, "<-", *parameters])
    return signatures


def main() -> None:
    releases = defaultdict(list)
    for argument in sys.argv[1:]:
        release, tblgen, include = argument.split(":")
        for definition in definitions(tblgen, include).items():
            releases[definition].append(release)
    groups = defaultdict(list)
    for (name, signature), numbers in sorted(releases.items()):
        groups[f"[{' '.join(numbers)}] {signature}"].append(name)
    for heading, names in groups.items():
        print(heading, *textwrap.wrap(" ".join(names), 120, break_long_words=False), sep="\n")


if __name__ == "__main__":
    main()
