"""Keras 3, and the TensorFlow functions that its models use."""
