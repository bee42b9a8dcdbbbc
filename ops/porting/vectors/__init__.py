"""Test vectors for someone else's kernel: choosing them, writing them, and checking results."""
