"""Values to bytes and back, and writes that never leave half a file."""
