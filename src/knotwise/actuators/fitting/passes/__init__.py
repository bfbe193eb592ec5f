"""One pass over a record: the free run of a candidate, and its normal equations."""
