#!/usr/bin/env bash
# scripts/cross.sh HOST COMMAND [ARGUMENT...]: runs a command of Cargo for another host, on x86-64 Debian 12.
# The command `exec` runs one of that host's programs.
#
#   x86_64-pc-windows-gnu                       builds with MinGW, and runs under wine
#   aarch64-unknown-linux-gnu                   builds with GCC, and runs under QEMU
#   aarch64-apple-darwin, x86_64-apple-darwin   only `check`, since Apple's libraries are not free to copy
#
# It installs what it needs. Debian's Rust comes with the source of its standard library, which is built for the host.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
source "$root/scripts/packages.sh"

host=$1 command=$2
shift 2
install_packages rustc-web cargo-web rust-web-src

case $host in
x86_64-pc-windows-gnu)
    install_packages gcc-mingw-w64-x86-64-win32 wine wine64
    export WINEPREFIX=$root/target/wine WINEDEBUG=-all
    runner=wine
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUNNER=$runner
    # Rust's standard library takes its random numbers from a DLL that this wine lacks.
    random=$WINEPREFIX/drive_c/windows/system32/bcryptprimitives.dll
    if [[ ! -f $random ]]; then
        mkdir -p "$WINEPREFIX"
        wineboot --init 2>/dev/null
        x86_64-w64-mingw32-gcc -shared -x c - -ladvapi32 -o "$random" <<'C'
#include <windows.h>
#include <ntsecapi.h>
__declspec(dllexport) BOOL ProcessPrng(PBYTE bytes, SIZE_T count) { return RtlGenRandom(bytes, (ULONG)count); }
C
    fi
    ;;
aarch64-unknown-linux-gnu)
    install_packages gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
    runner="qemu-aarch64 -L /usr/aarch64-linux-gnu"
    export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER=$runner
    ;;
*-apple-darwin)
    # A dependency's build script assembles a file.
    install_packages clang-22 llvm-22
    export TARGET_CC=clang-22 TARGET_AR=llvm-ar-22
    ;;
esac

[[ $command != exec ]] || exec $runner "$@"
cd "$root"
RUSTC=/usr/bin/rustc RUSTDOC=/usr/bin/rustdoc RUSTC_BOOTSTRAP=1 exec /usr/bin/cargo "$command" -Zbuild-std --target "$host" "$@"
