"""Changes to a model's text or input that might fix a failed step, and the search among them."""
