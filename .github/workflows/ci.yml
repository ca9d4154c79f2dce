name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    # Debian 12's MPIs are the oldest that we support, and Rust 1.95 wrote the compile-error snapshots.
    container: rust:1.95-bookworm
    timeout-minutes: 90
    steps:
      - uses: actions/checkout@v4
        with:
          # The checks clone this checkout and read its releases, which a shallow one does not allow.
          fetch-depth: 0
      - run: git config --global --add safe.directory '*'
      - run: rustup component add clippy rustfmt
      - run: bash .ci/run
