"""What hack/deploy does around `swarmctl install`."""
