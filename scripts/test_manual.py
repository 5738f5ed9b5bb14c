#!/usr/bin/env python3
"""Does the manual work as it is written?

Each page's commands run in order in a new folder, and must succeed and print what their comment says. Its Rust programs
are built and run. Each option that it gives a `lanewise` command in passing must exist, and so must each link's target.

The product is taken from the folder $LANEWISE_BUILD. Needs NumPy, pyopencl and clinfo.
"""

from __future__ import annotations

import argparse
import functools
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("LANEWISE_BUILD", ROOT / "target/release")).resolve()
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]
# Commands that take minutes. With --all they run too, in the checkout.
LONG = re.compile(r"(pip install|cargo |bench/|scripts/|export )")
# The files that the manual names for the reader's own.
SAMPLES = {
    "k.cl": "kernel void k(global float *x) { x[get_global_id(0)] *= 2; }\n",
    "shader.ll": "define amdgpu_ps float @main(float %x) {\n  ret float %x\n}\n",
    "app/src/main/rs/invert.rs": "#pragma version(1)\n#pragma rs java_package_name(example)\n"
    "uchar4 RS_KERNEL invert(uchar4 in) { return ~in; }\n",
    "app/libs/.keep": "",
    "data.raw": "x" * 1000,
}
PREPARATION = f"""
lanewise compile k.cl --target llvm -o k.bc
lanewise compile '{ROOT}/crates/lanewise/tests/android/library/wide/total.ll' --target llvm -o script.bc
"""
# The machine's own drivers stay as they are.
SUDO = 'sudo() { "$@" etc-vendors; }'


def shell(text: str, folder: Path) -> subprocess.CompletedProcess[str]:
    environment = os.environ | {
        "PATH": os.pathsep.join([str(BUILD), str(Path(sys.executable).parent), os.environ["PATH"]]),
        "LANEWISE_BUILD": str(BUILD),
        "LANEWISE_CACHE": "off",
    }
    if folder != ROOT:
        environment["OCL_ICD_VENDORS"] = str(BUILD / "liblanewise_opencl.so")
    command = ["bash", "-euo", "pipefail", "-c", f"{SUDO}\n{text}"]
    return subprocess.run(command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True)


def prepare(folder: Path) -> None:
    for name in ["examples", "bench"]:
        shutil.copytree(ROOT / name, folder / name)
    for name, text in SAMPLES.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    for name in "xy":
        np.save(folder / f"{name}.npy", np.arange(1000, dtype=np.float32))
    shell(PREPARATION, folder).check_returncode()


def commands_of(text: str, folder: Path) -> Iterator[str]:
    """On the way it saves the programs that the commands need. One in C names its file in its first line."""
    for language, block in re.findall(r"^```(\w*)\n(.*?)^```", text, re.M | re.S):
        if language == "sh":
            yield from block.replace("\\\n", "").splitlines()
        elif language == "c":
            (folder / block.split()[1]).write_text(block)
        elif language == "rust":
            (folder / "main.rs").write_text(block)
            yield f"rustc --edition=2024 main.rs '--extern=lanewise={BUILD}/liblanewise.rlib' '-L{BUILD}/deps' && ./main"


def faults_of_command(command: str, folder: Path) -> Iterator[str]:
    done = shell(command, folder)
    promised = command.partition("# prints ")[2]
    if done.returncode or promised not in done.stdout:
        yield f"`{command}` gave {done.returncode}:\n{done.stdout[-500:]}{done.stderr[-1000:]}"


@functools.cache
def help_of(command: str) -> str:
    return shell(f"lanewise {command} --help", ROOT).stdout


def faults_of_options(text: str) -> Iterator[str]:
    for command, rest in re.findall(r"`lanewise ([a-z]+)([^`\n]*)`", text):
        for word in ["Usage:", *re.findall(r" (--[\w-]+)", rest)]:
            if word not in help_of(command):
                yield f"the help of `lanewise {command}` has no `{word}`"


def anchors_of(page: Path) -> set[str]:
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def faults_of_links(page: Path) -> Iterator[str]:
    for name, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / (name or page.name)
        if not target.exists() or anchor and anchor not in anchors_of(target):
            yield f"the link to {name}#{anchor} leads nowhere"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--all", action="store_true", help="also install, build, and run the benchmarks and testers")
    args = parser.parse_args()
    ran, left_out, fault_count = 0, 0, 0
    for page in PAGES:
        text = page.read_text()
        faults = [*faults_of_links(page), *faults_of_options(text)]
        with tempfile.TemporaryDirectory() as scratch:
            prepare(Path(scratch))
            for command in commands_of(text, Path(scratch)):
                if LONG.match(command) and not args.all:
                    left_out += 1
                    continue
                ran += 1
                faults += faults_of_command(command, ROOT if LONG.match(command) else Path(scratch))
        for fault in faults:
            print(f"{page.relative_to(ROOT)}: {fault}")
        fault_count += len(faults)
    print(f"{ran} commands ran, {left_out} long ones were left out, {fault_count} faults")
    return int(fault_count > 0 or not ran)


if __name__ == "__main__":
    sys.exit(main())
