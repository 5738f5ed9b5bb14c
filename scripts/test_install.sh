#!/usr/bin/env bash
# scripts/test_install.sh [wheel] [git] [crates]: installs Lanewise in each of these ways, and runs the example
# outside the checkout. `git` and `crates` take the last commit, and build without optimisation to save time.
set -euo pipefail
cd "$(dirname "$0")/.."
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cp examples/swirl.cl examples/harbour.png "$scratch"
cargo run --quiet --release -- run examples/swirl.cl --in examples/harbour.png --out "$scratch/right.png"
builds=${CARGO_TARGET_DIR:-$checkout/target}
cd "$scratch"

# With nothing in its environment, and so with no Rust and no clang on its path.
runs_the_example() {
    rm -f swirl.png
    env -i PATH="$scratch/$1/bin" lanewise run swirl.cl --in harbour.png --out swirl.png
    cmp swirl.png right.png
    echo "$1: the example runs"
}

wheel() {
    python3 -m venv wheel
    wheel/bin/pip wheel --quiet --no-deps "$checkout"
    env PATH="$scratch/wheel/bin" pip install --quiet lanewise-*.whl pyopencl
    runs_the_example wheel
    wheel/bin/lanewise devices --register vendors
    [[ $(<vendors/lanewise.icd) == "$(wheel/bin/python -c 'import lanewise; print(lanewise.driver_path())')" ]]
    env -i HOME="$scratch" wheel/bin/python "$checkout/examples/add.py" | grep Lanewise
}

git() {
    cargo install --quiet --locked --debug --target-dir "$builds" --root git --git "file://$checkout" lanewise
    runs_the_example git
}

crates() {
    cargo package --quiet --workspace --exclude lanewise-filetests --no-verify --manifest-path "$checkout/Cargo.toml"
    mkdir unpacked
    echo "[patch.crates-io]" >patches.toml
    for crate in "$builds"/package/*.crate; do
        tar -C unpacked -xzf "$crate"
        folder=$(basename "$crate" .crate)
        [[ ${folder%-*} =~ ^lanewise(-opencl)?$ ]] || echo "${folder%-*}.path = \"$scratch/unpacked/$folder\"" >>patches.toml
    done
    cargo install --quiet --debug --target-dir "$builds" --config "$scratch/patches.toml" --root crates --path unpacked/lanewise-[0-9]*
    runs_the_example crates
}

(($#)) || set -- wheel git crates
for way in "$@"; do "$way"; done
