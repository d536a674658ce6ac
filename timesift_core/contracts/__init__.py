"""One typed protocol per plugin kind, and the hooks that deliver plugins."""
