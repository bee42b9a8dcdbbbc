"""Controls and text that know nothing of a page."""
