# Replace each <PLACEHOLDER>; hack/deploy refuses this file until then. docs/reference/deployment.md
# describes every key.
gcp_project: <GCP_PROJECT>
managers:
  - gcloud://swarm-mgr-*

image: <REGISTRY>/swarmctl
registry_auth: true

tokens_from: secret-manager
drain_token: swarm-observability-drain-token
rebalance_token: swarm-observability-rebalance-token

# The Go controller behaved as force-update and swarm do; see
# docs/guides/replace-the-go-controller.md.
rebalance_strategy: minimal
drain_strategy: start-first
triggers: join
phase: 1
instance_group: <WORKER_INSTANCE_GROUP>

# Give the snitch the same interval. An empty URL turns check-ins off.
snitch_url: <SNITCH_URL>
snitch_interval: 6h

# What a service with local data does while its node is away; see docs/guides/install.md.
# environment:
#   SWARMCTL_LOCAL_DATA: keep
#   SWARMCTL_SHARED_PATHS: /mnt/gluster
