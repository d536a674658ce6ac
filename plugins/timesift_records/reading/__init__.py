"""From whatever holds the readings to long tables of whole units."""
