"""A plan becomes a scene (plain data), then a Plotly figure, then a page or a file."""
