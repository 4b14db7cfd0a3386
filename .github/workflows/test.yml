name: Test

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

concurrency:
  group: test-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    container:
      image: debian:12
      # The lab starts Docker Engines in namespaces and cgroups of its own.
      options: --privileged --init --cgroupns=host
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: hack/test --sanitize --engine newest
      - run: hack/test --sanitize --engine oldest --smoke
      - run: hack/lint
        if: ${{ !cancelled() }}
