"""What hack/deploy does around `swarmctl stack apply`."""
