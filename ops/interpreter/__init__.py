"""A small Python that reads code and runs none of it. It knows no framework."""
