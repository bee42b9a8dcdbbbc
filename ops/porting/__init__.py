"""Comparing systems, translating between them, and test vectors for a new one."""
