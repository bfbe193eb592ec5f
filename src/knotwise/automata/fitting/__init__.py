"""Learning a task from labelled trajectories."""
