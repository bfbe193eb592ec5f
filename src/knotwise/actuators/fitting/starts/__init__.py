"""First candidates that need no guess."""
