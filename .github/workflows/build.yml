# Builds the site, the npm packages and the wheels. On a tag such as v0.1.0 it also publishes them, and the crates.
name: Build

on:
  push:
    branches: [main]
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  web:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - run: cargo xtask pack --web
      - uses: actions/upload-artifact@v4
        with:
          name: web
          path: dist
          if-no-files-found: error

  command:
    strategy:
      fail-fast: false
      matrix:
        # One for each platform in web/pack.js.
        os: [macos-latest, macos-15-intel, ubuntu-24.04-arm, ubuntu-latest, windows-latest]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # On Linux it builds in a container with an old glibc, so that the program runs on any newer one.
      - uses: PyO3/maturin-action@v1
        with:
          args: --release --manifest-path crates/cli/Cargo.toml --out wheel
          manylinux: "2_28"
      - name: Put the wheel's program into an npm package
        run: |
          mkdir dist && cp wheel/*.whl dist
          python -m zipfile --extract dist/*.whl unpacked
          node web/pack.js dist unpacked/*.data/scripts/fewbits*
      - name: Try it
        run: |
          pip install --no-index dist/*.whl
          fewbits quantize www/public/sample.safetensors -o small.safetensors --report
      - uses: actions/upload-artifact@v4
        with:
          name: command-${{ matrix.os }}
          path: dist
          if-no-files-found: error

  publish:
    if: github.ref_type == 'tag'
    needs: [web, command]
    runs-on: ubuntu-latest
    environment: release
    permissions:
      contents: read
      # PyPI trusts the workflow itself.
      id-token: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-node@v4
        with:
          node-version: 20
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Check that the tag is the version of each package
        run: |
          version="${GITHUB_REF_NAME#v}"
          ls "dist/fewbits-$version.tgz" "dist/fewbits-$version"-*.whl
          mkdir wheels && mv dist/*.whl wheels
      # The commands come first, so that the package never names one that is not there.
      - name: npm
        env:
          TOKEN: ${{ secrets.NPM_TOKEN }}
        run: |
          registry="$(npm config get registry)"
          npm config set "${registry#https:}:_authToken" "$TOKEN"
          for tarball in dist/fewbits-[a-z]*.tgz "dist/fewbits-${GITHUB_REF_NAME#v}.tgz"; do npm publish "./$tarball"; done
      - uses: pypa/gh-action-pypi-publish@release/v1
        with:
          packages-dir: wheels
      - name: The crates
        env:
          CARGO_REGISTRY_TOKEN: ${{ secrets.CARGO_REGISTRY_TOKEN }}
        run: rm -r wheels && cargo publish --locked
