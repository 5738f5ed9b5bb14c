#!/usr/bin/env bash
# Installs what the benchmarks compare Lanewise with, on Debian 12 for x86-64. Needs root and micromamba.
# PoCL 7 and Intel's CPU run time (under Intel's own licence) come from conda-forge, into the user's cache folder.
set -euo pipefail

apt-get update -qq
apt-get install -y -qq --no-install-recommends clang-22 llvm-22 libclc-22 llvm-spirv-15 pocl-opencl-icd glslang-tools
python3 -m pip install --quiet numpy pyopencl matplotlib mako opencv-python-headless tinygrad
for peer in pocl:pocl-cpu=7.1 intel:intel-opencl-rt=2026.2; do
    prefix=${XDG_CACHE_HOME:-$HOME/.cache}/lanewise/${peer%%:*}
    [[ -d $prefix ]] || micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "${peer#*:}"
done
