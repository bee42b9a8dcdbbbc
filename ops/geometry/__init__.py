"""Axes, the rules that size them, and the plan that every call lowers to."""
