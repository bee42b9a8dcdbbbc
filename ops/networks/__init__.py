"""Whole networks: tracing a model, and what can be said of the result."""
