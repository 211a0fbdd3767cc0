name: CI

on:
  push:
    branches: [main]
    tags: ["v*"]
  pull_request:

permissions:
  contents: read

jobs:
  source:
    name: Checks and tests, from source
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - run: scripts/test
      - run: scripts/test tests/deploy/release.slow.ts

  binary:
    name: Tests on the released ${{ matrix.runtime }} binary
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    strategy:
      fail-fast: false
      matrix:
        runtime: [deno, bun]
    steps:
      - uses: actions/checkout@v4
      - name: Compile and package
        run: scripts/release --runtime ${{ matrix.runtime }}
      - name: Run the tests on the binary in the tarball
        run: |
          tar -xzf dist/hookjet-*.tar.gz -C "$RUNNER_TEMP" --strip-components=1
          HOOKJET_BIN="$RUNNER_TEMP/bin/hookjet" scripts/test tests
      - uses: actions/upload-artifact@v4
        with:
          name: hookjet-${{ matrix.runtime }}
          path: dist/
