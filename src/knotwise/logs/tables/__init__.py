"""From cells as people write them to named columns of numbers, whatever the format."""
