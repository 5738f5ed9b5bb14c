#!/usr/bin/env python3
"""Checks the crates against the table in docs/architecture.md, and that only the run time and the driver are unsafe."""

import re
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
MAY_BE_UNSAFE = {"runtime", "opencl"}


def allowed() -> dict[str, set[str]]:
    """What each crate may use: what its row lists, and what those may use."""
    table: dict[str, set[str]] = {}
    for name, uses in re.findall(r"^\| `([\w-]+)` \|.*\|(.*)\|$", (ROOT / "docs/architecture.md").read_text(), re.M):
        table[name] = {crate for used in re.findall(r"`([\w-]+)`", uses) for crate in {used} | table[used]}
    return table


def main() -> None:
    table, faults = allowed(), []
    for manifest in sorted(ROOT.glob("crates/**/Cargo.toml")):
        described = tomllib.loads(manifest.read_text())
        name = described["package"]["name"].removeprefix("lanewise-")
        dependencies = described.get("dependencies", {})
        used = {crate.removeprefix("lanewise-") for crate in dependencies if crate.startswith("lanewise-")}
        if name not in table:
            faults.append(f"{name} has no row")
        faults += [f"{name} may not use {crate}" for crate in sorted(used - table.get(name, used))]
        if name not in MAY_BE_UNSAFE and "#![forbid(unsafe_code)]" not in (manifest.parent / "src/lib.rs").read_text():
            faults.append(f"{name} does not forbid unsafe code")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
