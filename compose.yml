# The controller's own stack. hack/deploy fills in the variables from envs/NAME.yaml; see
# docs/guides/install.md to deploy it by hand. An empty setting takes the controller's default.
version: "3.9"

services:
  swarmctl:
    image: ${IMAGE:?}
    user: "65532:${DOCKER_GID:?}"
    read_only: true
    cap_drop: [ALL]
    # Longer than SWARMCTL_SERVER_SHUTDOWN_TIMEOUT, so that open drains get their answers.
    stop_grace_period: 75s
    environment:
      DRAIN_STRATEGY: ${DRAIN_STRATEGY:-}
      GOOGLE_CLOUD_PROJECT: ${GOOGLE_CLOUD_PROJECT:-}
      REBALANCE_PHASE: ${REBALANCE_PHASE:-}
      REBALANCE_PROMETHEUS_URL: ${REBALANCE_PROMETHEUS_URL:-}
      REBALANCE_STRATEGY: ${REBALANCE_STRATEGY:-}
      REBALANCE_TRIGGERS: ${REBALANCE_TRIGGERS:-}
      REBALANCE_WORKER_MIG_NAME: ${REBALANCE_WORKER_MIG_NAME:-}
      SWARMCTL_SNITCH_INTERVAL: ${SWARMCTL_SNITCH_INTERVAL:-}
      SWARMCTL_SNITCH_URL: ${SWARMCTL_SNITCH_URL:-}
    ports:
      # The ingress mesh would hide the caller's address, which is how a worker is known.
      - {target: 9876, published: 9876, protocol: tcp, mode: host}
    networks: [metrics]
    volumes:
      - {type: bind, source: /var/run/docker.sock, target: /var/run/docker.sock}
      - {type: tmpfs, target: /tmp, tmpfs: {size: 1048576}}
    secrets:
      - {source: drain_token, uid: "65532", gid: "65532", mode: 0400}
      - {source: rebalance_token, uid: "65532", gid: "65532", mode: 0400}
    deploy:
      mode: global
      placement:
        constraints: [node.role==manager]
      resources:
        limits:
          memory: ${MEMORY_LIMIT:-512M}
      restart_policy:
        condition: any
        delay: 2s
      # Two tasks cannot share a host port, so the old one stops first.
      update_config:
        order: stop-first
        parallelism: 1
        failure_action: rollback
        monitor: 10s
      rollback_config:
        order: stop-first
        parallelism: 1

networks:
  # Prometheus joins swarmctl_metrics, and finds the managers as tasks.swarmctl_swarmctl.
  metrics:
    driver: overlay
    attachable: true

secrets:
  drain_token:
    file: ${DRAIN_TOKEN_PATH:?}
    labels:
      swarmctl.protected: "true"
  rebalance_token:
    file: ${REBALANCE_TOKEN_PATH:?}
    labels:
      swarmctl.protected: "true"
