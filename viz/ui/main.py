"""The app's frame: its style and its pages."""

import streamlit as st

from .pages import compare, explore, learn, network
from .runtime import components, frame

_SIDEBAR_WIDTH = 372  # two number boxes abreast keep their − and + buttons
_PAGES = {
    "Explore": explore.page,
    "Network": network.page,
    "Compare": compare.page,
    "Learn": learn.page,
}


def main() -> None:
    st.set_page_config("stridelens", layout="wide", initial_sidebar_state=_SIDEBAR_WIDTH)
    components.style("app.css", "chart.css")
    pages = [
        st.Page(page, title=title, url_path=title.lower(), default=title == "Explore")
        for title, page in _PAGES.items()
    ]
    # Not Page.run(): on a change of page, the browser withholds the values of a page's own widgets,
    # and with them an edit that has yet to be applied.
    frame.run(_PAGES[st.navigation(pages, position="top").title])
