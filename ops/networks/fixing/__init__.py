"""Changes to a model's text or input that might mend a failed step, and the search among them."""
