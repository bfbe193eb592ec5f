"""What a fleet says about its next unit, as a mixture of Gaussians."""
