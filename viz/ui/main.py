"""The app's frame: its style and its three pages."""

import streamlit as st

from stridelens.viz.web import scripts

from .pages import compare, explore, learn

_SIDEBAR_WIDTH = 372  # two number boxes abreast keep their − and + buttons


def main() -> None:
    st.set_page_config("stridelens", layout="wide", initial_sidebar_state=_SIDEBAR_WIDTH)
    st.html(f"<style>{scripts.source('app.css', 'chart.css')}</style>")
    pages = [
        st.Page(explore.page, title="Explore", url_path="explore", default=True),
        st.Page(compare.page, title="Compare", url_path="compare"),
        st.Page(learn.page, title="Learn", url_path="learn"),
    ]
    page = st.navigation(pages, position="top")
    st.session_state["on new page"] = st.session_state.get("page title") != page.title
    page.run()
    st.session_state["page title"], st.session_state["on new page"] = page.title, False
