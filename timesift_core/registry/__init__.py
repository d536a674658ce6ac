"""Discovery, validation and look-up of plugins."""
