"""The plot and the page of an actuator model."""
