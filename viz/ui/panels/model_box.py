"""The controls beside the Network page: an example, a pasted model or a file, and its input."""

from functools import partial
from typing import Any

import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.graph.steps import Step
from stridelens.ops.networks.analysis import Analysis
from stridelens.ops.reading.shapes import shape_text
from stridelens.viz.learning import catalogue
from stridelens.viz.scene import network as scene
from stridelens.viz.state.study import Study
from stridelens.viz.ui.runtime import components
from stridelens.viz.ui.widgets import inputs, markup

_TOO_LARGE = (
    "This server takes files of up to {} MB. "
    "For a larger one, run `stridelens trace model.onnx` on your own machine."
)


def _marks(study: Study, analysis: Analysis) -> list[tuple[int, str]]:
    """The lines to light, the one to scroll to first."""
    network = analysis.network
    marked: list[tuple[Step | None, str]] = [
        (study.step_in(network), "shown"),
        (network.failure, "failure"),
        (network.unknown, "cause"),
        *((network.steps[index], "cause") for index in sorted(scene.origins(analysis))),
    ]
    lines: dict[int, str] = {}
    for step, kind in marked:
        for line in scene.lines(step) if step else ():
            lines.setdefault(line, kind)
    return list(lines.items())


def _load(study: Study, files: list[tuple[str, bytes]]) -> None:
    try:
        study.load(files)
    except Error as error:
        study.change(remarks=(f"The file was not read. {error}",))


def _stated_shape(study: Study, analysis: Analysis | None) -> str:
    """For an empty box."""
    return shape_text(analysis.network.input_shape) if analysis and not study.model.shape else ""


def shown(study: Study, analysis: Analysis | None) -> dict[str, Any]:
    """All that decides what is drawn. A fold or another size seldom needs the text sent again."""
    model = study.model
    rest: list[object] = [model.text, model.name, _stated_shape(study, analysis)]
    if analysis:
        marks = _marks(study, analysis)
        # The box scrolls to the first mark again for each new model.
        rest += [analysis.network.entry, analysis.network.entries, marks, marks and model.id]
    return {"model-shape": model.shape, "rest": rest}


def draw(study: Study, analysis: Analysis | None) -> None:
    model, examples = study.model, catalogue.networks()
    title = next((title for title, each in examples.items() if each.text == model.text), None)
    inputs.select(
        "Example",
        "network-example",
        {title: title for title in examples},
        title,
        lambda chosen: study.pose(examples[chosen]),
        placeholder="Choose an example",
    )
    if analysis and (network := analysis.network).entries:
        names = {network.entry: network.entry or "the script"} | {e: e for e in network.entries}
        inputs.select("Model to trace", "model-entry", names, network.entry, study.choose)
    inputs.text(
        "Input shape",
        "model-shape",
        model.shape,
        study.type_shape,
        placeholder=_stated_shape(study, analysis) or "such as 1, 3, 224, 224 or N, 3, H, W",
    )
    inputs.text_area(
        "Model",
        "model",
        model.text,
        study.type_model,
        goes_first=True,
        placeholder=f"The model is {model.name}. Paste another here."
        if model.content
        else "Paste PyTorch, Keras or MindSpore source, or a printed model. Nothing is executed.",
        help="Ctrl+Enter applies an edit.",
    )
    megabytes = st.get_option("server.maxUploadSize")
    inputs.upload_several(
        "Model files",
        "model-file",
        partial(_load, study),
        type=["py", "ipynb", "zip", "onnx", "txt", "yaml"],
        max_upload_size=megabytes,
        label_visibility="collapsed",
    )
    markup.write(markup.paragraph(_TOO_LARGE.format(megabytes), "aside upload-limit"))
    marks = _marks(study, analysis) if analysis else []
    source = analysis.network.source if analysis else None
    files = [each.lines.start for each in source.files] if source else []
    components.mount("source", "source-marks", {"marks": marks, "files": files, "model": model.id})
