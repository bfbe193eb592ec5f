"""Grey-box models: known physics, with the missing law learned."""
