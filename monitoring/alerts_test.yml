# Run with: promtool test rules monitoring/alerts_test.yml
# Each rule is shown silent through something harmless, and firing once the trouble lasts.
rule_files: [alerts.yml]

tests:
  - name: a failover is no alert, but followers alone are
    interval: 1m
    input_series:
      - series: leader_election_master_status{job="swarmctl", instance="m1"}
        values: 1x4 0x20
      - series: leader_election_master_status{job="swarmctl", instance="m2"}
        values: 0x6 1x4 0x10
      - series: leader_election_master_status{job="another-controller"}
        values: 1x30
    alert_rule_test:
      - {eval_time: 6m, alertname: SwarmctlNoLeader}
      - {eval_time: 11m, alertname: SwarmctlNoLeader}
      - eval_time: 15m
        alertname: SwarmctlNoLeader
        exp_alerts: &no_leader
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No swarmctl instance leads, so drains are refused."}

  - name: no instance at all
    interval: 1m
    alert_rule_test:
      - {eval_time: 3m, alertname: SwarmctlNoLeader, exp_alerts: *no_leader}

  - name: a queue that never empties, and a reconcile that never ends
    interval: 1m
    input_series:
      - series: workqueue_depth{job="swarmctl", name="service"}
        values: 9x10 0 2x20
      - series: workqueue_longest_running_processor_seconds{job="swarmctl", name="node"}
        values: 0x10 0+60x20
    alert_rule_test:
      - {eval_time: 20m, alertname: SwarmctlQueueStuck}
      - eval_time: 30m
        alertname: SwarmctlQueueStuck
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl, name: service}
            exp_annotations: {summary: The service queue has not emptied for 15 minutes.}
          - exp_labels: {severity: warning, job: swarmctl, name: node}
            exp_annotations: {summary: The node queue has not emptied for 15 minutes.}

  - name: a burst of errors, then errors that go on
    interval: 1m
    input_series:
      - series: controller_runtime_reconcile_errors_total{job="swarmctl", controller="node"}
        values: 0 50x19 51+1x20
    alert_rule_test:
      - {eval_time: 17m, alertname: SwarmctlReconcileErrors}
      - eval_time: 38m
        alertname: SwarmctlReconcileErrors
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl, controller: node}
            exp_annotations: {summary: The node reconciler keeps failing.}

  - name: one drain that times out
    interval: 1m
    input_series:
      - series: swarmctl_drains_total{job="swarmctl", result="drained"}
        values: 0+1x50
      - series: swarmctl_drains_total{job="swarmctl", result="timed_out"}
        values: 0x9 1x40
    alert_rule_test:
      - {eval_time: 9m, alertname: SwarmctlDrainTimedOut}
      - eval_time: 10m
        alertname: SwarmctlDrainTimedOut
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl, result: timed_out}
            exp_annotations: {summary: "A drain ended as timed_out, with tasks not replaced."}
      - {eval_time: 45m, alertname: SwarmctlDrainTimedOut}

  - name: harm, and a service that stays kept
    interval: 1m
    input_series:
      - series: swarmctl_harm_total{job="swarmctl", kind="data_left"}
        values: 0x9 1x70
      - series: swarmctl_harm_total{job="swarmctl", kind="interruption"}
        values: 0x9 1x70
      - series: swarmctl_kept_services{job="swarmctl"}
        values: 0x9 1x70
    alert_rule_test:
      - {eval_time: 9m, alertname: SwarmctlHarmDone}
      - eval_time: 10m
        alertname: SwarmctlHarmDone
        exp_alerts:
          - exp_labels: {severity: critical, job: swarmctl, kind: data_left}
            exp_annotations: {summary: A pass or a drain did harm of the kind data_left.}
          - exp_labels: {severity: warning, job: swarmctl, kind: interruption}
            exp_annotations: {summary: A pass or a drain did harm of the kind interruption.}
      - {eval_time: 45m, alertname: SwarmctlHarmDone}
      - {eval_time: 69m, alertname: SwarmctlServiceKept}
      - eval_time: 71m
        alertname: SwarmctlServiceKept
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations: {summary: A service has waited an hour for the node with its data.}

  - name: local data that needs a person
    interval: 1m
    input_series:
      - series: swarmctl_data_errors{job="swarmctl"}
        values: 0x4 1x5
      - series: swarmctl_data_other_copies{job="swarmctl"}
        values: 0x4 1x5
    alert_rule_test:
      - {eval_time: 4m, alertname: SwarmctlDataAtRisk}
      - eval_time: 5m
        alertname: SwarmctlDataAtRisk
        exp_alerts:
          - exp_labels: {severity: critical, job: swarmctl}
            exp_annotations:
              summary: A service runs without its data, or waits for a node that is lost.
      - eval_time: 5m
        alertname: SwarmctlSecondCopyOfData
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations:
              summary: A service ran away from its data, and that copy may have writes of its own.

  - name: gauges that grow past their limits
    interval: 1m
    input_series:
      - series: swarmctl_oldest_move_age_seconds{job="swarmctl"}
        values: 0+60x20
      - series: swarmctl_cache_age_seconds{job="swarmctl"}
        values: 0+60x20
      - series: swarmctl_signal_age_seconds{job="swarmctl"}
        values: 0+60x20
      - series: swarmctl_unreadable_labels{job="swarmctl"}
        values: 0x9 1x10
    alert_rule_test:
      - {eval_time: 15m, alertname: SwarmctlMoveLeftOpen}
      - eval_time: 17m
        alertname: SwarmctlMoveLeftOpen
        exp_alerts:
          - exp_labels: {severity: critical, job: swarmctl}
            exp_annotations: {summary: A service has carried a move's edits for over 15 minutes.}
      - {eval_time: 5m, alertname: SwarmctlCacheStale}
      - eval_time: 7m
        alertname: SwarmctlCacheStale
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations: {summary: The leader has not listed the cluster for over 5 minutes.}
      - {eval_time: 15m, alertname: SwarmctlSignalStale}
      - eval_time: 16m
        alertname: SwarmctlSignalStale
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations: {summary: There has been no memory signal for over 10 minutes.}
      - {eval_time: 14m, alertname: SwarmctlUnreadableLabel}
      - eval_time: 15m
        alertname: SwarmctlUnreadableLabel
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations:
              summary: A swarmctl label is corrupt or from a newer version, and is left alone.

  - name: a round that is resumed at once, and one that stays stopped
    interval: 1m
    input_series:
      - series: swarmctl_round_stopped{job="swarmctl"}
        values: 0 1 0 0 1x5
    alert_rule_test:
      - {eval_time: 2m, alertname: SwarmctlRoundStopped}
      - eval_time: 6m
        alertname: SwarmctlRoundStopped
        exp_alerts:
          - exp_labels: {severity: warning, job: swarmctl}
            exp_annotations:
              summary: A round or a turn has stopped, and no other node will reboot.
