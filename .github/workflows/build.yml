name: Build

on:
  push:
    branches: [main]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  site:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: cargo xtask pack
      - uses: actions/upload-artifact@v4
        with:
          name: site-and-package
          path: dist
          if-no-files-found: error

  command:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, macos-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v4
      - run: cargo install --locked --path crates/cli --root built
      - run: built/bin/fewbits compare www/public/sample.safetensors --scheme nf4
        shell: bash
      - uses: actions/upload-artifact@v4
        with:
          name: fewbits-${{ runner.os }}-${{ runner.arch }}
          path: built/bin
          if-no-files-found: error
