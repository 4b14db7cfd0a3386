# The long sweeps, which take too long to run for each push.
name: Full test

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency:
  group: full-test

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 180
    container:
      image: debian:12
      # The lab starts Docker Engines in namespaces and cgroups of its own.
      options: --privileged --init --cgroupns=host
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - run: hack/test --full --engine newest
      - name: Show the storms' counts
        if: ${{ !cancelled() }}
        run: |
          sed -n 's/^| .* seeds | Count .*/\n&/; /^\n\?|/p' \
            build/test-full/Testing/Temporary/LastTest.log >>"$GITHUB_STEP_SUMMARY"
