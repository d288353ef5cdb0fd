# Builds and tries the wheel and the sdist. A tag such as v0.2.0 also publishes them, once the
# repository's `pypi` environment has been made a trusted publisher of the project.
name: wheel

on:
  workflow_dispatch:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  build:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: mamba-org/setup-micromamba@v2
      - run: pipx run build --sdist
      - run: scripts/build-wheel
      - run: scripts/check-wheel
      - name: Check that the tag names this version
        if: github.ref_type == 'tag'
        run: test -f "dist/randjit-${GITHUB_REF_NAME#v}.tar.gz"
      - uses: actions/upload-artifact@v4
        with:
          name: dist
          path: dist/

  publish:
    if: github.ref_type == 'tag'
    needs: build
    runs-on: ubuntu-24.04
    environment: pypi
    permissions:
      id-token: write
    steps:
      - uses: actions/download-artifact@v4
        with:
          name: dist
          path: dist/
      - uses: pypa/gh-action-pypi-publish@release/v1
