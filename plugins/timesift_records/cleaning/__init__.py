"""Readings made clean: sorted, counted once, and their faults found."""
