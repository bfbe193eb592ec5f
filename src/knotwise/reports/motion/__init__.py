"""The drawings and words for a mechanism."""
