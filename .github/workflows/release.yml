# Builds an archive and a wheel on each host, and checks that all give the same results. A tag `v*` publishes them.
name: release

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  test:
    runs-on: ubuntu-24.04
    container: python:3.11-bookworm
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
        with:
          components: clippy, rustfmt
      - uses: mamba-org/setup-micromamba@v2
      - run: .ci/run

  build:
    strategy:
      fail-fast: false
      matrix:
        # The oldest Ubuntu, for the oldest C library.
        host: [ubuntu-22.04, ubuntu-22.04-arm, windows-2022, macos-15, macos-15-intel]
    runs-on: ${{ matrix.host }}
    env:
      # So that Windows needs no Visual C++ run time.
      CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_RUSTFLAGS: -Ctarget-feature=+crt-static
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: scripts/release.sh
      - run: cargo test --release --locked -p lanewise-system
      - run: pip install target/*.whl pyopencl
      - run: python examples/add.py
      - run: python scripts/test_hosts.py --digests target/${{ matrix.host }}.digests
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.host }}
          path: |
            target/*.whl
            target/*.tar.gz
            target/*.zip
            target/*.digests

  compare:
    needs: build
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: diff --from-file=ubuntu-22.04.digests ./*.digests

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [test, compare]
    runs-on: ubuntu-24.04
    environment: release
    permissions:
      contents: write
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: dtolnay/rust-toolchain@1.95.0
      - uses: actions/download-artifact@v4
        with:
          path: target/built
          merge-multiple: true
      - run: mkdir target/wheels && cp target/built/*.whl target/wheels
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: target/wheels
      - run: cargo publish --workspace --exclude lanewise-filetests --locked
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
      - run: gh release create "$GITHUB_REF_NAME" --notes-file CHANGELOG.md target/built/*.{whl,tar.gz,zip}
        env:
          GH_TOKEN: ${{ github.token }}
