# Needs no cloud account and no registry: hack/deploy --env local --build --wait
# With several managers, list each as ssh://USER@HOST here, or pass --manager for each.
managers:
  - local

# No registry has this name, so only the image that --build puts on the managers can run.
image: swarmctl.invalid/swarmctl

tokens_from: generated
drain_token: ~/.config/swarmctl/local/drain_token
rebalance_token: ~/.config/swarmctl/local/rebalance_token

rebalance_strategy: minimal
drain_strategy: start-first
triggers: join
phase: 1

# What a service with local data does while its node is away; see docs/guides/install.md.
# environment:
#   SWARMCTL_LOCAL_DATA: keep
#   SWARMCTL_SHARED_PATHS: /mnt/gluster
