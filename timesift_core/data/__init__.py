"""Frozen values that every layer shares, and the error types."""
