# For a Prometheus that is attached to the overlay network swarmctl_metrics.
rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard select this job by name.
  - job_name: swarmctl
    scrape_interval: 15s
    # Swarm's DNS gives one address for each manager's task.
    dns_sd_configs:
      - names: [tasks.swarmctl_swarmctl]
        type: A
        port: 9876
