# docs/reference/monitoring.md says what to do about each of these.
groups:
  - name: swarmctl
    rules:
      - alert: SwarmctlNoLeader
        expr: absent(leader_election_master_status{job="swarmctl"} == 1)
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: No swarmctl instance leads, so drains are refused.

      - alert: SwarmctlQueueStuck
        expr: >-
          workqueue_depth{job="swarmctl"} > 0
          or workqueue_longest_running_processor_seconds{job="swarmctl"} > 60
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.name }} queue has not emptied for 15 minutes.

      - alert: SwarmctlReconcileErrors
        expr: increase(controller_runtime_reconcile_errors_total{job="swarmctl"}[5m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.controller }} reconciler keeps failing.

      - alert: SwarmctlDrainTimedOut
        expr: increase(swarmctl_drains_total{job="swarmctl", result=~"timed_out|degraded"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A drain ended as {{ $labels.result }}, with tasks not replaced.

      - alert: SwarmctlHarmDone
        expr: increase(swarmctl_harm_total{job="swarmctl", kind=~"data_left|rollback_lost"}[30m]) > 0
        labels: {severity: critical}
        annotations:
          summary: A pass or a drain did harm of the kind {{ $labels.kind }}.

      - alert: SwarmctlHarmDone
        expr: increase(swarmctl_harm_total{job="swarmctl", kind!~"data_left|rollback_lost"}[30m]) > 0
        labels: {severity: warning}
        annotations:
          summary: A pass or a drain did harm of the kind {{ $labels.kind }}.

      - alert: SwarmctlDataAtRisk
        expr: swarmctl_data_errors{job="swarmctl"} > 0
        labels: {severity: critical}
        annotations:
          summary: A service runs without its data, or waits for a node that is lost.

      - alert: SwarmctlSecondCopyOfData
        expr: swarmctl_data_other_copies{job="swarmctl"} > 0
        labels: {severity: warning}
        annotations:
          summary: A service ran away from its data, and that copy may have writes of its own.

      - alert: SwarmctlServiceKept
        expr: swarmctl_kept_services{job="swarmctl"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: A service has waited an hour for the node with its data.

      - alert: SwarmctlRoundStopped
        expr: swarmctl_round_stopped{job="swarmctl"} > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A round or a turn has stopped, and no other node will reboot.

      # Three times the default REBALANCE_MOVE_TIMEOUT.
      - alert: SwarmctlMoveLeftOpen
        expr: swarmctl_oldest_move_age_seconds{job="swarmctl"} > 900
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A service has carried a move's edits for over 15 minutes.

      - alert: SwarmctlUnreadableLabel
        expr: swarmctl_unreadable_labels{job="swarmctl"} > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A swarmctl label is corrupt or from a newer version, and is left alone.

      # Ten times the default REBALANCE_POLL_INTERVAL.
      - alert: SwarmctlCacheStale
        expr: swarmctl_cache_age_seconds{job="swarmctl"} > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The leader has not listed the cluster for over 5 minutes.

      - alert: SwarmctlSignalStale
        expr: swarmctl_signal_age_seconds{job="swarmctl"} > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: There has been no memory signal for over 10 minutes.
