name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  linux:
    runs-on: ubuntu-24.04
    # scripts/test installs Debian's packages. The sandbox's tests need namespaces of their own.
    container:
      image: rust:1.95-bookworm
      options: --privileged
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: mamba-org/setup-micromamba@v2
      - run: rustup component add clippy rustfmt
      - run: .ci/run

  # Most end-to-end tests use what only Linux has. Those in tests/portable run anywhere.
  portable:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, macos-15, windows-2025]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
        with: { persist-credentials: false }
      - uses: actions/setup-python@v6
        with: { python-version: "3.12" }
      - run: rustup toolchain install stable --profile minimal
      - run: cargo build --locked -p toolrack
      - run: pip install pytest
      - run: pytest --confcutdir tests/portable tests/portable
