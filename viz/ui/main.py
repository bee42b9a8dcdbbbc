"""The app's frame: its style and its pages."""

import streamlit as st

from .pages import compare, explore, learn, network
from .runtime import actions, components, session

_SIDEBAR_WIDTH = 372  # two number boxes abreast keep their − and + buttons


def main() -> None:
    actions.finish_callbacks()
    st.set_page_config("stridelens", layout="wide", initial_sidebar_state=_SIDEBAR_WIDTH)
    components.style("app.css", "chart.css")
    pages = [
        st.Page(explore.page, title="Explore", url_path="explore", default=True),
        st.Page(network.page, title="Network", url_path="network"),
        st.Page(compare.page, title="Compare", url_path="compare"),
        st.Page(learn.page, title="Learn", url_path="learn"),
    ]
    page = st.navigation(pages, position="top")
    session.run(page.title, page.run)
