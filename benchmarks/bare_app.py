"""The peer: the least that a Streamlit app with one control and one Plotly chart can do."""

import sys

import plotly.graph_objects as go
import streamlit as st

from stridelens.viz.ui.runtime import server


def main():
    on = st.checkbox("ceil_mode")
    points = go.Scatter(x=[0, 1], y=[0, 1 + on])
    st.plotly_chart(go.Figure(points, layout={"title": {"text": f"ceil_mode={on}"}}))


if __name__ == "__main__":
    server.run(main, "127.0.0.1", int(sys.argv[1]), headless=True)
