"""Records what a released swarmctl stores in Swarm. Run it through test/released/record."""
