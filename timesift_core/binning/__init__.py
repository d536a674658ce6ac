"""From a record to matrices: cleaning, calendars, coverage and simulation."""
