"""Compare's tab for a second call, or for the output of the user's own kernel."""

import io
import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import streamlit as st

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import excerpt, listed
from stridelens.ops.compute.samples import Given, Tensors
from stridelens.ops.layers import own_data
from stridelens.ops.layers.layer import Layer
from stridelens.ops.porting.diagnosis import question
from stridelens.ops.porting.diagnosis.verdict import Verdict, judge
from stridelens.ops.reading.data import files
from stridelens.ops.reading.data.files import Data, Expected
from stridelens.viz.draw import difference
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state.home import KEPT, Part, Query
from stridelens.viz.state.own import Own
from stridelens.viz.state.work import ROLES, Work, roles_of
from stridelens.viz.ui.runtime import components, downloads, reruns, session
from stridelens.viz.ui.runtime.binding import action
from stridelens.viz.ui.widgets import inputs, markup


@dataclass
class UserResult(Part):
    """What the layer is held against: the `other` call, or an `output`, whichever came last."""

    other: str = ""
    output: Own | None = None
    role: str = "output"
    pasted: str = ""
    complaint: str = ""

    @classmethod
    def link_keys(cls) -> list[str]:
        return ["other"]

    def query(self) -> Query:
        held = self.output.id if self.output else ""
        return super().query() | ({KEPT: held, "uploaded": held} if held else {})

    @property
    def is_given(self) -> bool:
        return bool(self.output or self.other.strip())


def _tensors(work: Work, layer: Layer) -> Tensors:
    """Random samples: a symmetric kernel or a ramp would hide too many mistakes."""
    return Tensors(layer.plan, "random", "random", work.view.seed, *work.own_arrays(layer.plan))


def _given(work: Work, layer: Layer) -> Given:
    plan, tensors = layer.plan, _tensors(work, layer)
    own_data.check_samples(tensors)
    limits.SAMPLED_WORK.check(plan.work)
    return tensors.whole()


def verdict(work: Work, yours: UserResult) -> Verdict:
    layer = work.problem.layer()
    if yours.output:
        return judge(layer, _given(work, layer), yours.output.array)
    return question.against_call(layer, yours.other, _tensors(work, layer))


def _kept_verdict(work: Work, yours: UserResult) -> Verdict:
    """Opening a menu redraws the page, and must not judge again."""
    key = work.problem, work.view.seed, *work.owns, yours.other, yours.output
    return session.cached("verdict", key, lambda: verdict(work, yours))


def _roles(work: Work) -> tuple[str, ...]:
    plan = work.plan()
    return ("output", *roles_of(plan))


def _role(work: Work, yours: UserResult) -> str:
    """The one on screen. A choice that this layer does not offer waits for a layer that does."""
    return yours.role if yours.role in _roles(work) else "output"


def _output(work: Work, read: Callable[[Expected | None], Data], source: str) -> Own:
    plan = work.problem.layer().plan
    data = read(Expected(math.prod(plan.output_shape), plan.output_dtype))
    if data.is_image:
        raise Error("An image cannot be the output. Give a .npy file or a table.")
    array = own_data.as_output(data, plan)
    return Own(array, (f"Read {array.shape} from {source}.", *data.notes))


def _take(
    work: Work, yours: UserResult, source: str, read: Callable[[Expected | None], Data]
) -> None:
    try:
        if (role := _role(work, yours)) in ROLES:
            work.load(role, read(work.expected(role)), source)
        else:
            yours.change(output=_output(work, read, source))
        yours.change(complaint="")
    except Error as error:
        yours.change(complaint=str(error))


def _uploader(work: Work, yours: UserResult) -> None:
    def take(name: str, content: bytes) -> None:
        yours.change(pasted="")
        _take(work, yours, excerpt(name), partial(files.read_bytes, content))

    inputs.upload(
        f"Upload your {_role(work, yours)}: .npy, a table or raw values", "result-upload", take
    )


def _stored(work: Work) -> bytes:
    given, stream = _given(work, work.problem.layer()), io.BytesIO()
    arrays = {
        name: array if array.dtype.isbuiltin == 1 else array.astype(np.float32)
        for name, array in given._asdict().items()
        if array is not None
    }
    np.savez_compressed(stream, **arrays)
    return stream.getvalue()


def _sources(work: Work, yours: UserResult, layer: Layer) -> str:
    tensors, conv = _tensors(work, layer), layer.plan.filters
    used = ["a sample input" if tensors.own_input is None else "your input"]
    if conv:
        used.append("a sample weight" if tensors.own_weight is None else "your weight")
    if tensors.own_bias is not None:
        used.append("your bias")
    elif conv and conv.bias:
        used.append("a sample bias" if tensors.own_weight is None else "a bias of zero")
    notes = [note for own in (yours.output, *work.owns) if own for note in own.notes]
    lead = f"Your output is checked for {listed(used)}."
    return " ".join([lead, *notes, *work.data_remarks(layer.plan)])


def _remove_buttons(work: Work, yours: UserResult) -> None:
    def remove(role: str) -> None:
        work.forget(*(each for each in ROLES if each == role))
        yours.change(pasted="", complaint="", **({"output": None} if role == "output" else {}))

    with st.container(horizontal=True, gap="xsmall"):
        for role, own in zip(("output", *ROLES), (yours.output, *work.owns), strict=True):
            if own:
                st.button(f"Remove your {role}", on_click=action(remove, role))


def _form(work: Work, yours: UserResult, layer: Layer) -> None:
    def paste(text: str) -> None:
        yours.change(pasted=text, complaint="")
        if text.strip():
            _take(work, yours, "your paste", partial(files.read_text, text))

    left, right = st.columns(2, gap="large")
    with left:
        inputs.text_area(
            "A second call, in any framework",
            "other",
            yours.other,
            lambda text: yours.change(other=text, output=None, pasted=""),
            placeholder="F.pad(x, (0, 1, 0, 1))\nnn.Conv2d(3, 8, 3, stride=2)",
        )
    with right:
        role = _role(work, yours)
        inputs.radio(
            "Or the tensors of your own kernel",
            "result-role",
            {each: each for each in _roles(work)},
            role,
            lambda role: yours.change(role=role, pasted=""),
            horizontal=True,
        )
        _uploader(work, yours)
        inputs.text_area(f"Paste your {role}", "result-paste", yours.pasted, paste, height=68)
        markup.write(markup.paragraph(_sources(work, yours, layer), "aside"))
        downloads.button("Download these tensors", "tensors.npz", _stored, work)
        _remove_buttons(work, yours)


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


def draw(work: Work, yours: UserResult) -> None:
    try:
        layer = work.problem.layer()
    except Error as error:
        markup.write(markup.notice(f"There is no result to compare yours with. {error}"))
        return
    answer = st.container()
    _form(work, yours, layer)
    with answer, reruns.guarded():
        if yours.complaint:
            markup.write(markup.notice(yours.complaint, "error"))
        try:
            if yours.is_given:
                _answer(_kept_verdict(work, yours))
        except Error as error:
            markup.write(markup.notice(str(error), "error"))
