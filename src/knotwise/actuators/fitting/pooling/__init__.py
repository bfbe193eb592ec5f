"""Learning a prior from many units, fitting with it, and choosing what to record next."""
