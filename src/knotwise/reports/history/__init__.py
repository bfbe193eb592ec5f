"""Drawings of finite-history models."""
