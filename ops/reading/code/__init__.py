"""Calls, scripts and printed models, read by one small evaluator. None of it is executed."""
