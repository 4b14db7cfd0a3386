name: Image

on:
  push:
    branches: [main]
    paths-ignore: ["**.md", "docs/**", "envs/**", "monitoring/**", "test/**", "worker/**"]
  workflow_dispatch:

permissions:
  contents: read
  id-token: write

concurrency:
  group: image-${{ github.sha }}

jobs:
  image:
    # A fork with no registry has nowhere to push.
    if: vars.IMAGE != ''
    runs-on: ubuntu-24.04
    timeout-minutes: 40
    env:
      IMAGE: ${{ vars.IMAGE }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      # Before signing in, so that the build sees no credentials and cannot outlast them.
      - name: Build
        run: |
          docker build --tag "$IMAGE:${GITHUB_SHA:0:7}" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.BUILD_SERVICE_ACCOUNT }}
      - uses: google-github-actions/setup-gcloud@v3
      # The gate compares tags, so a tag must keep its image.
      - name: Push, unless the tag exists
        run: |
          gcloud auth configure-docker "${IMAGE%%/*}" --quiet
          docker manifest inspect "$IMAGE:${GITHUB_SHA:0:7}" >/dev/null ||
            docker push "$IMAGE:${GITHUB_SHA:0:7}"
