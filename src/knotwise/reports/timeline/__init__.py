"""The words, the plot and the page of a monitored log."""
