"""Learning a task by asking a teacher."""
