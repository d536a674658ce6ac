"""From a clean record to matrices."""
