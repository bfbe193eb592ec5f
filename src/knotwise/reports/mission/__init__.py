"""Pictures of tasks and routes."""
