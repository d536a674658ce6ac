"""From whatever holds the readings to a record."""
