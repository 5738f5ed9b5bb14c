#!/usr/bin/env bash
# Installs the tools that the tests compare Lanewise with (Debian 12), then runs every test.
set -euo pipefail
cd "$(dirname "$0")/.."

source scripts/packages.sh

install_packages clang-14 clang-15 clang-22 llvm-14 llvm-15 llvm-22 lld-22 llvm-spirv-15 spirv-tools \
    ocl-icd-opencl-dev clinfo libvulkan1 mesa-vulkan-drivers vulkan-validationlayers \
    qemu-user libc6-dev-arm64-cross libgcc-12-dev-arm64-cross libc6-dev-armel-cross libgcc-12-dev-armel-cross \
    openjdk-17-jdk-headless

# Debian's Gradle is too old for the plug-in. The tests look here before PATH.
if [[ ! -x target/gradle/bin/gradle ]] && command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$PWD/target/gradle" --channel conda-forge --no-deps gradle=9
fi

# Tests load the OpenCL driver, which `cargo test` does not build.
cargo build --workspace
cargo test --workspace "$@"
