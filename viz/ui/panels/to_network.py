"""The way from Explore to the Network page, for text that holds a whole model."""

from dataclasses import replace

import streamlit as st

from stridelens.ops.networks.findings import Findings
from stridelens.ops.reading.code.models import MissingArguments
from stridelens.ops.reading.shapes import shape_text
from stridelens.viz.state.study import Model, Study
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import session


def _whole_model(work: Work) -> Model | None:
    request, model = work.request(), Model(work.problem.call, work.problem.shape)
    if request and str(request.call) == model.text:
        return None
    found = model.outcome()
    has_steps = isinstance(found, Findings) and len(found.network.steps) > 1
    return model if has_steps or isinstance(found, MissingArguments) else None


def _follow(model: Model) -> None:
    shape = shape_text(model.own_shape()) or model.shape
    session.home().parts.setdefault(Study, Study()).pose(replace(model, shape=shape))
    st.switch_page(st.Page(lambda: None, url_path="network"))  # a page is known by its path


def draw(work: Work) -> None:
    if model := _whole_model(work):
        label = "Follow the whole model in Network"
        st.button(label, "to-network", on_click=_follow, args=(model,), type="primary")
