"""Which stretch of time each bin holds."""
