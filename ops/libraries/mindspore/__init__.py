"""MindSpore 2.10's cells, layers, operators and tensors, as they behave in PyNative mode."""
