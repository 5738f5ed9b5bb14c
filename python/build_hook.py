"""Puts the command and the OpenCL driver in the wheel, and tells pyopencl's loader of the driver.

It builds them with Cargo, unless $LANEWISE_BUILT_FOR names another host for which `scripts/cross.sh` has done so.
"""

from __future__ import annotations

import json
import os
import platform
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


def platform_tag(host: str) -> str:
    processor = host.partition("-")[0]
    if "windows" in host:
        return "win_amd64"
    if "apple" in host:
        # The oldest releases that Rust builds for.
        return "macosx_11_0_arm64" if processor == "aarch64" else "macosx_10_12_x86_64"
    # The code needs no newer C library than this machine's, and Debian's cross compilers have the same one.
    library, version = platform.libc_ver()
    return f"manylinux_{version.replace('.', '_')}_{processor}" if library == "glibc" else f"linux_{processor}"


def file_names(host: str) -> tuple[str, str]:
    """Of the command and of the driver."""
    if "windows" in host:
        return "lanewise.exe", "lanewise_opencl.dll"
    return "lanewise", "liblanewise_opencl.dylib" if "apple" in host else "liblanewise_opencl.so"


class Hook(BuildHookInterface):
    def output_of(self, *command: str) -> str:
        return subprocess.run(command, cwd=self.root, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    def built(self) -> tuple[str, Path]:
        """The host, and the folder of its programs."""
        if not shutil.which("cargo"):
            raise RuntimeError("building Lanewise from source needs Rust 1.95 or later: see https://rustup.rs")
        target = Path(json.loads(self.output_of("cargo", "metadata", "--no-deps", "--format-version=1"))["target_directory"])
        if host := os.environ.get("LANEWISE_BUILT_FOR"):
            return host, target / host / "release"
        self.output_of("cargo", "build", "--release", "--locked")
        return self.output_of("rustc", "--print", "host-tuple").strip(), target / "release"

    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        host, folder = self.built()
        command, driver = file_names(host)
        if "linux" in host:
            # The loader in pyopencl's wheel reads the `.icd` files beside it, and `dlopen` takes $ORIGIN as that folder.
            place, text = "pyopencl/.libs/lanewise.icd", f"$ORIGIN/../../lanewise/{driver}\n"
        else:
            place, text = "lanewise.pth", "import lanewise; lanewise._announce()\n"
        self.scratch = tempfile.TemporaryDirectory()
        notice = Path(self.scratch.name, "notice")
        notice.write_text(text)
        build_data["pure_python"] = False
        build_data["tag"] = f"py3-none-{platform_tag(host)}"
        build_data["shared_scripts"] = {str(folder / command): command}
        build_data["force_include"] = {str(folder / driver): f"lanewise/{driver}", str(notice): place}

    def finalize(self, version: str, build_data: dict[str, Any], artifact_path: str) -> None:
        self.scratch.cleanup()
