name: Deploy
run-name: Deploy to ${{ inputs.environment }}

on:
  workflow_dispatch:
    inputs:
      environment:
        description: Where to deploy
        type: choice
        options: [staging, production]
        default: staging
      image_tag:
        description: An image that exists; by default this commit's short SHA
        type: string
      confirm:
        description: For production, type "deploy"
        type: string
      skip_staging_check:
        description: Deploy to production without staging; your name is recorded
        type: boolean
        default: false

permissions:
  contents: read
  deployments: write
  id-token: write

concurrency:
  group: deploy-${{ inputs.environment }}

# Inputs reach the scripts only as variables, never as shell text.
jobs:
  deploy:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    environment: ${{ inputs.environment }}
    env:
      ENVIRONMENT: ${{ inputs.environment }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Pass the gate
        id: gate
        run: .github/scripts/gate.py open
        env:
          GITHUB_TOKEN: ${{ github.token }}
          IMAGE_TAG: ${{ inputs.image_tag }}
          CONFIRM: ${{ inputs.confirm }}
          SKIP_STAGING_CHECK: ${{ inputs.skip_staging_check }}
      - uses: google-github-actions/auth@v3
        with:
          workload_identity_provider: ${{ vars.WORKLOAD_IDENTITY_PROVIDER }}
          service_account: ${{ vars.DEPLOY_SERVICE_ACCOUNT }}
      - uses: google-github-actions/setup-gcloud@v3
      - name: Deploy
        id: deploy
        run: |
          image=$(yq .image "envs/$ENVIRONMENT.yaml")
          gcloud auth configure-docker "${image%%/*}" --quiet
          .github/scripts/unpack-cli "$image:$IMAGE_TAG" "$RUNNER_TEMP/cli"
          SWARMCTL_BIN=$RUNNER_TEMP/cli/swarmctl \
            hack/deploy --env "$ENVIRONMENT" --image-tag "$IMAGE_TAG" --wait
        env:
          IMAGE_TAG: ${{ steps.gate.outputs.image_tag }}
      - name: Record the outcome
        if: always() && steps.gate.outcome == 'success'
        run: .github/scripts/gate.py close
        env:
          GITHUB_TOKEN: ${{ github.token }}
          DEPLOYMENT: ${{ steps.gate.outputs.deployment }}
          OUTCOME: ${{ steps.deploy.outcome }}
