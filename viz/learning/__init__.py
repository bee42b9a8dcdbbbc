"""Lessons, questions and practice. Every answer is worked out, never stored."""
