name: test

on:
  push:
    branches: [main]
  pull_request:
  schedule:
    - cron: "0 3 * * 0"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.event_name }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  # The lints, and the tests that need emulators and other compilers. Each week they run on all of their cases.
  debian:
    runs-on: ubuntu-24.04
    timeout-minutes: 300
    container:
      image: rust:1.95-bookworm
      # For the tests that run perf and gdb.
      options: --cap-add PERFMON --cap-add SYS_PTRACE
    env:
      IS_FULL: ${{ github.event_name == 'schedule' || github.event_name == 'workflow_dispatch' }}
    steps:
      - uses: actions/checkout@v6
      - run: git config --global --add safe.directory "$PWD"
      - run: rustup component add clippy rustfmt
      - run: .ci/run
      - if: env.IS_FULL == 'true'
        uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none
      - if: env.IS_FULL == 'true'
        run: .ci/full

  # The real systems and CPUs.
  native:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04-arm, windows-2025, macos-15, macos-15-intel]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      RUSTUP_TOOLCHAIN: "1.95"
    steps:
      - run: git config --global core.symlinks true
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: rustup toolchain install "$RUSTUP_TOOLCHAIN" --profile minimal
      - uses: Swatinem/rust-cache@v2
      - run: python -m pip install '.[test]'
        env:
          MATURIN_PEP517_ARGS: --profile checked
      - run: python -m pytest
      # With CI set, a test fails if it lacks a tool that only the job above installs.
      - run: env -u CI cargo test --locked --workspace --profile checked
