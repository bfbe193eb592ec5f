"""Errors, array checks, the kernel decorator, files and solvers."""
