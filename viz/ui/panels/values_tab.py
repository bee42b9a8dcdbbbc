"""The output as numbers and as files, and a convolution's rounding error."""

import math
from typing import Any

import numpy as np
import streamlit as st

from stridelens.ops.base.errors import Error
from stridelens.ops.compute import kernels
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import own_data, precision
from stridelens.viz.draw import side_by_side
from stridelens.viz.scene.subject import Subject
from stridelens.viz.scene.view import NARROWEST, Look
from stridelens.viz.state.work import Work
from stridelens.viz.ui.runtime import components, downloads
from stridelens.viz.ui.widgets import markup

_MOST_PRINTED = 2000


def _printed(array: Array) -> str:
    return np.array2string(
        array, 110, precision=4, suppress_small=True, separator=", ", threshold=_MOST_PRINTED
    )


def _result(work: Work) -> Array:
    subject = work.subject(work.problem.layer().plan)
    whole = own_data.whole_input_gradient if subject.backward else own_data.whole_output
    return whole(subject.tensors)


def _npy(work: Work) -> bytes:
    return own_data.npy_bytes(_result(work))


def _csv(work: Work) -> bytes:
    return own_data.csv_text(_result(work)).encode()


def _named(subject: Subject) -> dict[str, Array]:
    tensors = subject.tensors
    if subject.backward:
        return {
            "output gradient": tensors.whole_gradient(),
            "input gradient": own_data.whole_input_gradient(tensors),
        }
    result = kernels.named(kernels.run(subject.plan, *tensors.whole()))
    return dict(zip(("output", "indices"), result.values(), strict=False))


def draw(work: Work, plan: Plan) -> None:
    subject = work.subject(plan)
    try:
        own_data.check_download(subject.tensors)
    except Error as error:
        markup.write(markup.notice(f"The picture computes only what is on screen. {error}"))
        return
    name, stem = ("Input gradient", "gradient") if subject.backward else ("Output", "output")
    with st.container(horizontal=True):
        downloads.button(f"{name} as .npy", f"{stem}.npy", _npy, work)
        downloads.button(f"{name} as CSV", f"{stem}.csv", _csv, work)
    if max(math.prod(plan.input_shape), plan.work // 100) > 2**20:
        st.caption(f"This {stem} is too large to print. Download it instead.")
        return
    printed = (f"{name} =\n{_printed(array)}" for name, array in _named(subject).items())
    st.code("\n\n".join(printed), None)


def draw_precision(work: Work, plan: Plan) -> None:
    subject = work.subject(plan)
    try:
        if 0 in plan.output_shape:
            raise Error("The output is empty, so nothing is rounded.")
        found = precision.rounding(subject.tensors)
    except Error as error:
        markup.write(markup.notice(str(error)))
        return
    method = (
        "This uses your own data where you gave any, "
        "and random fractions in place of other floats. "
        "Sums are kept in float32; hardware may add in another order, so the last bits can differ."
    )
    markup.write(markup.paragraph(found.sentence), markup.paragraph(method, "aside"))
    look = Look.of_width(components.room(NARROWEST))
    shown = side_by_side.tile(plan.counts, look)
    cells: tuple[Any, ...] = (
        subject.batch,
        subject.channel,
        *(slice(part.start, part.stop) for part in shown),
    )
    chart = side_by_side.difference_chart(
        side_by_side.Result(f"In {found.format}", found.emulated[cells], plan.counts),
        side_by_side.Result("In float64", found.exact[cells], plan.counts),
        "Error",
        shown,
        look,
    )
    components.figure("precision", chart, "precision")
