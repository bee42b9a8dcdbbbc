"""A picture as a value, its styles and its back ends."""
