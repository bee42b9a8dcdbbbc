"""The parts of a picture, each drawn in pixels on a canvas."""
