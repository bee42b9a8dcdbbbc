"""Hypothesis strategies for axes and layers."""

from dataclasses import replace
from pathlib import Path

from hypothesis import assume
from hypothesis import strategies as st

import stridelens
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.geometry import size_rules
from stridelens.ops.geometry.axis import Axis
from stridelens.ops.layers import editing, layer, reader

from . import calls, mindspore_calls, placed_calls

RECORDINGS = Path(__file__).parent.parent / "recordings"
GENERATORS = [
    calls.torch_pool,
    calls.torch_pad,
    calls.torch_conv,
    calls.mindspore_conv,
    calls.keras_layer,
    calls.onnx_node,
]
ALL_GENERATORS = [*GENERATORS, *placed_calls.GENERATORS, *mindspore_calls.GENERATORS]


@st.composite
def axes(draw):
    axis = Axis(
        *(
            draw(st.integers(low, high))
            for low, high in ((1, 20), (1, 6), (1, 7), (1, 5), (0, 8), (0, 8))
        )
    )
    sized = draw(
        st.sampled_from(
            [size_rules.floor, size_rules.ceil, size_rules.ceil_and_drop, size_rules.transposed]
        )
    )(axis)
    assume(sized.axis.count > 0)
    return sized.axis


def layer_of(case):
    return reader.read(case["call"], case["shape"], case.get("weight"), case.get("dtype"))


def accepted(generator, count):
    """Seeded cases that their framework accepts, each with its layer."""
    for case in calls.cases(generator, count, seed=7):
        try:
            yield case, layer_of(case)
        except stridelens.Error:
            continue


@st.composite
def layers(draw, stretch=False, generators=GENERATORS):
    """With `stretch`, some spatial axes are far longer than a picture can hold."""
    case = draw(st.sampled_from(generators))(calls.Dice(draw(st.integers(0, 10**6))))
    try:
        found = layer_of(case)
        if stretch:
            dims = (found.plan.order or range(len(case["shape"])))[-found.plan.rank :]
            extra = {dim: draw(st.sampled_from([0, 0, 40, 3000, 10**8])) for dim in dims}
            shape = tuple(size + extra.get(dim, 0) for dim, size in enumerate(case["shape"]))
            found = layer.Layer.of(replace(found.request, shape=shape))
    except stridelens.Error:
        assume(False)
    return found


def starters():
    operators = st.sampled_from(list(OPERATORS.values()))
    return st.builds(editing.starter, operators, st.integers(1, 3))
