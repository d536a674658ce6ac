"""The protocols that answer questions, each a plan of fits for the engine."""
