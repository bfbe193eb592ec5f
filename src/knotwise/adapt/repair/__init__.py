"""Changing a curve near some commands, and nowhere else."""

from .correction import Correction, guarded_share
from .memory import BlockMemory
from .patching import patch
from .verification import Verification, verify_patch

__all__ = ["BlockMemory", "Correction", "Verification", "guarded_share", "patch", "verify_patch"]
