"""The words, the plot and the page of a comparison of two models."""
