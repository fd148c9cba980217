# This workflow passes actionlint, and has not yet run. It attaches what it builds to a draft release, and publishes nothing.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  wheels:
    name: wheel (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-24.04, ubuntu-24.04-arm, macos-15, macos-15-intel, windows-2025]
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --locked --manifest-path python/Cargo.toml --out dist
          manylinux: auto
      - name: Try the wheel
        shell: bash
        run: |
          pip install dist/*.whl
          python -c 'import wgpu_pooling as wp; assert wp.pool([1, 9, 2, 4], "max", 2).tolist() == [9, 4]'
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: dist/*.whl

  packages:
    name: the crate and the npm package
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-node@v5
        with:
          node-version: 22
      - name: Check that the tag is the version
        run: test "$GITHUB_REF_NAME" = "v$(node -p 'require("./web/package.json").version')"
      - run: cargo package --locked --package wgpu-pooling
      - run: npm ci && npm pack --pack-destination ../target/package
        working-directory: web
      - uses: actions/upload-artifact@v4
        with:
          name: packages
          path: |
            target/package/*.crate
            target/package/*.tgz

  draft:
    needs: [wheels, packages]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          path: dist
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" dist/* --draft --verify-tag --repo "$GITHUB_REPOSITORY" --notes "See CHANGELOG.md."
        env:
          GH_TOKEN: ${{ github.token }}
