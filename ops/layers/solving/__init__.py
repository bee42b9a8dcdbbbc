"""`solve`: finding the integer arguments or input sizes that give a wanted output shape."""
