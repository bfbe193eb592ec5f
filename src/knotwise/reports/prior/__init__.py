"""The plot and the page of a prior, and the panels that show any group of units."""
