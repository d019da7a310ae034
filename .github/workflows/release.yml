# A tag like v0.1.0 gets a draft release with a wheel for each system.
name: Release

on:
  push:
    tags: ["v*"]
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      matrix:
        # The Linux wheel needs a glibc as new as its builder's, so that is an old one.
        os: [ubuntu-22.04, macos-14]
    runs-on: ${{ matrix.os }}
    env:
      SAM_CLI_TELEMETRY: "0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: rustup update stable && rustup default stable
      - run: rustup target add x86_64-unknown-linux-gnu aarch64-unknown-linux-gnu
      - run: pip install aws-sam-cli cargo-lambda
      - run: python bundle/make_wheel.py target/wheel
      - name: Install it and run the demo, away from the source
        run: |
          cd "$RUNNER_TEMP"
          python -m venv trial
          trial/bin/pip install "$GITHUB_WORKSPACE"/target/wheel/*.whl
          trial/bin/paylatch demo
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-${{ matrix.os }}
          path: target/wheel/*.whl

  release:
    if: github.ref_type == 'tag'
    needs: wheel
    runs-on: ubuntu-latest
    permissions:
      contents: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          merge-multiple: true
      - run: gh release create "$GITHUB_REF_NAME" ./*.whl --repo "$GITHUB_REPOSITORY" --draft --generate-notes
        env:
          GH_TOKEN: ${{ github.token }}
