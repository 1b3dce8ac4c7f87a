name: Wheels

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: rustup update stable
      - run: .ci/run

  wheel:
    strategy:
      fail-fast: false
      matrix:
        os:
          - ubuntu-latest
          - ubuntu-24.04-arm
          - macos-15-intel
          - macos-latest
          - windows-latest
          - windows-11-arm
        # One abi3 wheel serves 3.14 and later; free-threaded Python needs its own.
        python: ["3.14", "3.14t"]
    runs-on: ${{ matrix.os }}
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version: ${{ matrix.python }}
      - uses: PyO3/maturin-action@v1
        with:
          args: >-
            --release --locked --out dist
            --interpreter ${{ runner.os == 'Linux' && matrix.python || 'python' }}
          manylinux: "2014"
      - name: Test the core with this CPU's vector instructions
        if: matrix.python == '3.14'
        run: rustup update stable && cargo test --locked --package stainrs-core
      - name: Test the built wheel
        run: |
          python -m pip install --upgrade pip
          python -m pip install dist/*.whl --group test-core --constraint constraints.txt
          python -m pytest tests --ignore tests/loaders --ignore tests/compat
      - uses: actions/upload-artifact@v7
        with:
          name: dist-${{ matrix.os }}-${{ matrix.python }}
          path: dist

  source:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          command: sdist
          args: --out dist
      - run: .ci/check-install dist/*.tar.gz
      - uses: actions/setup-python@v7
        with:
          python-version: "3.14t"
      - name: Install on free-threaded Python too
        run: .ci/check-install dist/*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: dist-source
          path: dist

  publish:
    if: startsWith(github.ref, 'refs/tags/v')
    needs: [check, wheel, source]
    runs-on: ubuntu-latest
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v8
        with:
          pattern: dist-*
          merge-multiple: true
          path: dist
      - uses: pypa/gh-action-pypi-publish@release/v1
