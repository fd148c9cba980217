# This workflow passes actionlint, and has not yet run.
name: test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

env:
  # A pull request runs a sample of each sweep, and the main branch runs everything.
  POOLING_FULL: ${{ github.event_name == 'push' && '1' || '0' }}

jobs:
  linux:
    name: Linux (lavapipe and Chromium)
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - uses: Swatinem/rust-cache@v2
      - run: .ci/run

  native:
    name: ${{ matrix.name }}
    runs-on: ${{ matrix.os }}
    timeout-minutes: 120
    strategy:
      fail-fast: false
      matrix:
        include:
          - { name: Windows (DX12 on WARP), os: windows-2025, backend: dx12 }
          - { name: macOS (Metal), os: macos-15, backend: metal }
    env:
      WGPU_BACKEND: ${{ matrix.backend }}
    steps:
      - uses: actions/checkout@v5
      - uses: Swatinem/rust-cache@v2
      - run: cargo test --locked --all-features
