"""Errors, limits and wording, which everything else shares."""
