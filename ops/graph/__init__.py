"""A network as steps, and the one pass that works out their shapes."""
