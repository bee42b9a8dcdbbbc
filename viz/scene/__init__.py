"""What is on screen, as numbers and words with no pixels in them."""
