"""Tensors and settings from tables, printouts and files."""
