"""Examples, lessons and the gallery, as data files."""
