"""Geometry, rules, kernels and readers. Nothing here imports Plotly or Streamlit."""
