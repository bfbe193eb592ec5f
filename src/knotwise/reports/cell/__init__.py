"""The drawings and words for a battery cell."""
