"""The peer: the least that a Streamlit app with one control and one Plotly chart can do."""

import plotly.graph_objects as go
import streamlit as st

from stridelens.viz.ui.runtime import tuning

tuning.spare_loaded_code()
on = st.checkbox("ceil_mode")
cells = [[row * column + on for column in range(8)] for row in range(6)]
st.plotly_chart(go.Figure(go.Heatmap(z=cells), layout={"title": {"text": f"ceil_mode={on}"}}))
