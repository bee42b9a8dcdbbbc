"""Calls, scripts and printed layers."""
