#!/usr/bin/env bash
# Builds target/lanewise-VERSION-ARCH.tar.gz: the command, the OpenCL driver, shell completions, the Gradle plug-in and the manual.
set -euo pipefail
cd "$(dirname "$0")/.."

cargo build --release --locked -p lanewise -p lanewise-opencl
target=${CARGO_TARGET_DIR:-target}
lanewise=$target/release/lanewise
name=$("$lanewise" --version | tr ' ' -)-$(uname -m)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# `lanewise devices --register` looks for the driver beside the command.
install -D --strip -t "$stage/$name/bin" "$lanewise" "$target/release/liblanewise_opencl.so"
for place in bash:bash-completion/completions/lanewise zsh:zsh/site-functions/_lanewise \
    fish:fish/vendor_completions.d/lanewise.fish; do
    "$lanewise" completions "${place%%:*}" | install -D -m 644 /dev/stdin "$stage/$name/share/${place#*:}"
done
mkdir -p "$stage/$name/share/doc/lanewise"
cp -r README.md LICENSE-* docs examples gradle-plugin "$stage/$name/share/doc/lanewise"
tar -C "$stage" --owner=0 --group=0 --sort=name -czf "$target/$name.tar.gz" "$name"
echo "$target/$name.tar.gz"
