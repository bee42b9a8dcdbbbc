"""Compare's tab for a second call, or for the output of the user's own kernel."""

import io
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute import formats
from stridelens.ops.compute.samples import Given, Tensors
from stridelens.ops.layers import own_data
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.diagnosis import question
from stridelens.ops.porting.diagnosis.verdict import Verdict, judge
from stridelens.ops.reading.data import files
from stridelens.ops.reading.data.files import Data
from stridelens.viz.draw import difference
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state.home import KEPT, Part, Query
from stridelens.viz.state.own import Own
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import components, downloads, reruns, session
from stridelens.viz.ui.widgets import inputs, markup

_ROLES = ("output", "input", "weight", "bias")


@dataclass
class Rival(Part):
    """What the layer is held against: the `other` call, or an `output`, whichever came last."""

    other: str = ""
    output: Own | None = None
    bias: Own | None = None
    role: str = "output"
    pasted: str = ""
    complaint: str = ""

    @classmethod
    def link_keys(cls) -> list[str]:
        return ["other"]

    def query(self) -> Query:
        held = "".join(own.id for own in (self.output, self.bias) if own)
        return super().query() | ({KEPT: held, "uploaded": held} if held else {})

    @property
    def is_given(self) -> bool:
        return bool(self.output or self.other.strip())


def _tensors(work: Work, layer: Layer) -> Tensors:
    """Random samples: a symmetric kernel or a ramp would hide too many mistakes."""
    return Tensors(layer.plan, "random", "random", work.view.seed, *work.own_arrays(layer.plan))


def _given(work: Work, rival: Rival, layer: Layer) -> Given:
    plan, tensors = layer.plan, _tensors(work, layer)
    own_data.check_samples(tensors)
    limits.SAMPLED_WORK.check(plan.work)
    given = tensors.whole()
    if plan.filters and rival.bias and rival.bias.array.size == plan.out_channels:
        return given._replace(
            bias=formats.cast(rival.bias.array.ravel(), plan.filters.bias_dtype or plan.dtype)
        )
    return given if tensors.own_weight is None else given._replace(bias=None)


def verdict(work: Work, rival: Rival) -> Verdict:
    layer = work.problem.layer()
    if rival.output:
        return judge(layer, _given(work, rival, layer), rival.output.array)
    return question.against_call(layer, rival.other, _tensors(work, layer))


def _kept_verdict(work: Work, rival: Rival) -> Verdict:
    """Opening a menu redraws the page, and must not judge again."""
    of_work = work.problem, work.view.seed, work.input, work.weight
    key = *of_work, rival.other, rival.output, rival.bias
    return session.cached("verdict", key, lambda: verdict(work, rival))


def _roles(work: Work) -> tuple[str, ...]:
    plan = work.plan()
    return _ROLES if plan and plan.filters else _ROLES[:2]


def _role(work: Work, rival: Rival) -> str:
    """The one on screen. A choice that this layer does not offer waits for a layer that does."""
    return rival.role if rival.role in _roles(work) else "output"


def _take(work: Work, rival: Rival, source: str, read: Callable[[], Data]) -> None:
    try:
        data, role = read(), _role(work, rival)
        if role in ("input", "weight"):
            work.load("input" if role == "input" else "weight", data, source)
        elif data.is_image:
            raise Error(f"An image cannot be the {role}. Give a .npy file or a table.")
        else:
            own = Own(data.array, (f"Read {data.array.shape} from {source}.", *data.notes))
            rival.change(**{role: own})
        rival.change(complaint="")
    except Error as error:
        rival.change(complaint=str(error))


def _uploader(work: Work, rival: Rival) -> None:
    def take(name: str, content: bytes) -> None:
        rival.change(pasted="")
        _take(work, rival, excerpt(name), lambda: files.read_bytes(content))

    inputs.upload(f"Upload your {_role(work, rival)}: .npy or a table", "rival-upload", take)


def _stored(work: Work, rival: Rival) -> bytes:
    given, stream = _given(work, rival, work.problem.layer()), io.BytesIO()
    arrays = {
        name: array if array.dtype.isbuiltin == 1 else array.astype(np.float32)
        for name, array in given._asdict().items()
        if array is not None
    }
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def _sources(work: Work, rival: Rival, layer: Layer) -> str:
    tensors, conv = _tensors(work, layer), layer.plan.filters
    used = ["a sample input" if tensors.own_input is None else "your input"]
    if conv:
        used.append("a sample weight" if tensors.own_weight is None else "your weight")
    if conv and rival.bias and rival.bias.array.size == conv.out_channels:
        used.append("your bias")
    elif conv and conv.bias:
        used.append("a sample bias" if tensors.own_weight is None else "a bias of zero")
    notes = [note for own in (rival.output, rival.bias) if own for note in own.notes]
    lead = f"Your output is judged for {listed(used)}."
    return " ".join([lead, *notes, *work.data_remarks(layer.plan)])


def _form(work: Work, rival: Rival, layer: Layer) -> None:
    def paste(text: str) -> None:
        rival.change(pasted=text, complaint="")
        if text.strip():
            _take(work, rival, "your paste", lambda: files.read_text(text))

    left, right = st.columns(2, gap="large")
    with left:
        inputs.text_area(
            "A second call, in any framework",
            "other",
            rival.other,
            lambda text: rival.change(other=text, output=None, pasted=""),
            placeholder="F.pad(x, (0, 1, 0, 1))\nnn.Conv2d(3, 8, 3, stride=2)",
        )
    with right:
        role = _role(work, rival)
        inputs.radio(
            "Or the tensors of your own kernel",
            "rival-role",
            {each: each for each in _roles(work)},
            role,
            lambda role: rival.change(role=role, pasted=""),
            horizontal=True,
        )
        _uploader(work, rival)
        inputs.text_area(f"Paste your {role}", "rival-paste", rival.pasted, paste, height=68)
        markup.write(markup.paragraph(_sources(work, rival, layer), "aside"))
        downloads.button("Download these tensors", "tensors.npz", _stored, work, rival)


def _answer(found: Verdict) -> None:
    mark = "✓" if found.same else "✗"
    markup.write(
        markup.answer(f"{mark} {found.headline}"), markup.paragraph(" ".join(found.details))
    )
    chart = difference.draw(found, Look.of_width(components.room(NARROWEST)))
    if found.actual is not None:
        components.figure("diff", chart, str(found.layer.request.call))
    if found.calls and not found.same:
        st.caption("In PyTorch, with the channels first, yours is:")
        st.code("\n".join(found.calls), "python", wrap_lines=True)


def draw(work: Work, rival: Rival) -> None:
    try:
        layer = work.problem.layer()
    except Error as error:
        markup.write(markup.notice(f"There is no result to hold yours against. {error}"))
        return
    answer = st.container()
    _form(work, rival, layer)
    with answer, reruns.guarded():
        if rival.complaint:
            markup.write(markup.notice(rival.complaint, "error"))
        try:
            if rival.is_given:
                _answer(_kept_verdict(work, rival))
        except Error as error:
            markup.write(markup.notice(str(error), "error"))
