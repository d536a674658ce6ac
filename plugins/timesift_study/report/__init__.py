"""Results as plots, pages and files."""
