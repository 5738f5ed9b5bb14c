#!/usr/bin/env python3
"""Checks the crates against the table in docs/architecture.md.

Every crate has a row and every row a crate. A crate uses only what its row allows, no back end can see LLVM IR, and
only `system`, the run time and the OpenCL driver are unsafe.
"""

import re
import sys
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAY_BE_UNSAFE = {"system", "runtime", "opencl"}
# The folders under `crates/` that know only `kir`: the passes and the back ends.
WITHOUT_LLVM = {"ir", "cpu", "gpu"}


@dataclass
class Crate:
    folder: Path
    uses: set[str]


def read_crates() -> dict[str, Crate]:
    crates = {}
    for manifest in sorted(ROOT.glob("crates/**/Cargo.toml")):
        described = tomllib.loads(manifest.read_text())
        dependencies = described.get("dependencies", {})
        uses = {crate.removeprefix("lanewise-") for crate in dependencies if crate.startswith("lanewise-")}
        crates[described["package"]["name"].removeprefix("lanewise-")] = Crate(manifest.parent, uses)
    return crates


def read_table(faults: list[str]) -> dict[str, set[str]]:
    """What each crate may use: what its row lists, and what those may use. A row lists only rows above it."""
    text = (ROOT / "docs/architecture.md").read_text()
    rows = text.partition("| Crate | Job | May use |\n")[2].partition("\n\n")[0]
    table: dict[str, set[str]] = {}
    for name, listed in re.findall(r"^\| `([\w-]+)` \|.*\|(.*)\|$", rows, re.M):
        allowed: set[str] = set()
        for used in re.findall(r"`([\w-]+)`", listed):
            if used not in table:
                faults.append(f"the row of {name} lists {used}, which has no row above it")
            allowed |= {used} | table.get(used, set())
        table[name] = allowed
    return table


def main() -> None:
    faults: list[str] = []
    table = read_table(faults)
    crates = read_crates()
    faults += [f"the row of {name} has no crate" for name in table if name not in crates]
    for name, crate in crates.items():
        if name not in table:
            faults.append(f"{name} has no row")
            continue
        faults += [f"{name} may not use {used}" for used in sorted(crate.uses - table[name])]
        if crate.folder.parent.name in WITHOUT_LLVM and "llvm" in table[name]:
            faults.append(f"{name} is under crates/{crate.folder.parent.name}, and its row lets it see llvm")
        if name not in MAY_BE_UNSAFE and "#![forbid(unsafe_code)]" not in (crate.folder / "src/lib.rs").read_text():
            faults.append(f"{name} does not forbid unsafe code")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
