"""A script that gives the values shown, in the layer's own framework."""

import io

import numpy as np
import streamlit as st

from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.programs import snippets
from stridelens.ops.porting.programs.snippets import Snippet
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import downloads


def _snippet(work: Work, layer: Layer) -> Snippet:
    subject = work.subject(layer.plan)
    return snippets.snippet(layer, subject.tensors, subject.backward)


def _stored(work: Work) -> bytes:
    stream = io.BytesIO()
    np.savez_compressed(stream, **_snippet(work, work.problem.layer()).stored)  # type: ignore[arg-type]
    return stream.getvalue()


def draw(work: Work, layer: Layer) -> None:
    found = _snippet(work, layer)
    if found.stored:
        downloads.button(f"Download {snippets.FILE_NAME}", snippets.FILE_NAME, _stored, work)
    st.code(found.text, "python")
