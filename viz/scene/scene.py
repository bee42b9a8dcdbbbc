"""Everything that a picture shows, as plain data with no pixels in it."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from stridelens.ops.base.wording import coordinates, listed, number
from stridelens.ops.compute import gather
from stridelens.ops.compute.reductions import zero_extended
from stridelens.ops.compute.reductions.convolution import Conv
from stridelens.ops.compute.reductions.zero_extended import ZeroExtended
from stridelens.ops.geometry.axis import Array, Cell, Shape, unflat_index
from stridelens.ops.geometry.reduction import Windows

from . import cards
from .cards import Card
from .point import Point
from .subject import DRAWN_AXES, Patch, Subject
from .viewport import Track


@dataclass(frozen=True)
class Window:
    key: Shape
    card: Card
    dropped: bool
    argmax: Shape | None = None


@dataclass(frozen=True)
class Scene:
    """One page of windows: those on the visible rows and columns, at one depth.

    `side` has a value for each window, or with columns a row of them for each kernel element.
    `factors` are the numbers that each window multiplies and their weights, a row for each window.
    """

    subject: Subject
    tracks: tuple[Track, ...]
    slice: int | None
    grid: Patch
    side: Array | None
    windows: list[Window]
    cell_cards: list[Card] | None = None
    starved: Array | None = None  # input cells that get no gradient
    senders: list[list[int]] | None = None  # for each cell, the page's windows that send it some
    factors: tuple[Array, Array] | None = None
    terms: list[list[float]] | None = None  # what each cell of a transposed layer's output adds up
    indices: Array | None = None  # an unpooling's, shaped like `side`
    point: Point | None = None

    @property
    def depth(self) -> Track | None:
        return self.tracks[0] if len(self.tracks) == DRAWN_AXES else None

    @property
    def to_scale(self) -> bool:
        """Whether cells are too small to draw, so that `grid` holds only samples."""
        return self.tracks[-1].step is not None

    @property
    def depth_tap(self) -> int | None:
        """Which kernel slice of the page's windows lies on the slice shown."""
        depth = self.depth
        if not depth or self.slice is None:
            return 0
        read = depth.axis.cells_of(depth.selected)
        return read.index(self.slice) if self.slice in read else None

    @property
    def slice_kind(self) -> int:
        """The `Cell` kind of the slice shown. A transposed layer crops, and has no padding."""
        if not self.depth or self.slice is None:
            return Cell.INPUT
        kind = int(self.depth.axis.locate(np.array([self.slice]))[1][0])
        return Cell.CROPPED if self.subject.scatters and kind != Cell.INPUT else kind

    @property
    def selected(self) -> Shape:
        return tuple(track.selected for track in self.tracks)

    @property
    def window_indices(self) -> list[Array]:
        """On each axis, the windows of this page."""
        return _page_windows(self.tracks)

    @property
    def positions(self) -> list[Array]:
        return _page_positions(self.tracks, self.slice)


def _page_windows(tracks: Sequence[Track]) -> list[Array]:
    windows = [track.window_indices for track in tracks]
    if len(tracks) == DRAWN_AXES:
        windows[0] = windows[0][windows[0] == tracks[0].selected]
    return windows


def _page_positions(tracks: Sequence[Track], shown_slice: int | None) -> list[Array]:
    plane = [track.positions for track in tracks[-2:]]
    return plane if shown_slice is None else [np.array([shown_slice]), *plane]


def slices_read(depth: Track) -> list[int]:
    """The depth positions on screen that the selected window reads."""
    axis, window = depth.axis, depth.selected
    return [axis.start(window) + tap * axis.dilation for tap in depth.visible_taps(window)]


def _default_slice(depth: Track) -> int:
    """The selected window's first input slice, else its first slice on screen."""
    axis, positions = depth.axis, slices_read(depth)
    kinds = axis.locate(np.array(positions, int))[1]
    return positions[int(kinds.argmin())] if positions else depth.cells[-1]


def _terms(subject: Subject, result: Windows, within: int) -> list[list[float]] | None:
    """What each output adds up, where the drawn products and a bias are all that it does."""
    conv, taps = subject.plan.reduction, result.taps
    if not isinstance(conv, Conv) or len(subject.channels_read) != 1 or conv.scale:
        return None
    if not conv.is_linear or not (factors := conv.factors(result, within)):
        return None
    with np.errstate(all="ignore"):
        products = np.multiply(*factors)
    bias = [] if taps.bias is None else taps.bias.astype(float).tolist()
    terms = [
        [*row[kinds == Cell.INPUT].tolist(), *bias]
        for row, kinds in zip(products, taps.kinds, strict=True)
    ]
    if isinstance(conv, ZeroExtended):
        kept = zero_extended.computed(taps.axes, taps.windows).ravel()
        return [row if is_kept else [] for row, is_kept in zip(terms, kept, strict=True)]
    return terms


def _with_output_cells(scene: Scene) -> Scene:
    """A transposed layer's main grid is its output, and each cell there has its own arithmetic."""
    subject = scene.subject
    if subject.backward or scene.to_scale or not (result := subject.outputs(scene.positions)):
        return replace(scene, cell_cards=None, terms=None)
    within = subject.in_channel - subject.channels_read.start
    places = itertools.product(*(part.tolist() for part in scene.positions))
    lines = subject.plan.reduction.arithmetic(result, within)
    landing = subject.readers(scene.positions).ravel().tolist()
    cell_cards = [
        [
            f"{'Output' if kind == Cell.INPUT else 'Cropped cell'} {coordinates(place)}",
            *sums,
            f"Windows that reach it: {count}.",
        ]
        for place, kind, sums, count in zip(
            places, scene.grid.kinds.flat, lines, landing, strict=True
        )
    ]
    return replace(scene, cell_cards=cell_cards, terms=_terms(subject, result, within))


def _scatter_scene(subject: Subject, scene: Scene, windows: list[Array]) -> Scene:
    plan, keys = subject.plan, list(itertools.product(*(part.tolist() for part in windows)))
    channels = subject.column_channels if subject.in_columns else [subject.in_channel]
    side, lines = None, [subject.excuse] * len(keys)
    maxima: list[Shape | None] = [None] * len(keys)
    factors = None
    if keys and plan.batch and plan.in_channels:
        index = gather.mesh([subject.batch], channels, *subject.with_outer(windows))
        values = plan.reduction.operand(subject.tensors.input(index), plan.dtype).astype(float)
        rows = values.reshape(len(channels), len(keys))
        side = rows if subject.in_columns else rows.reshape([len(part) for part in windows])
        kernel, indices = subject.kernel(), [0] * len(keys)
        weights = [] if kernel is None else kernel.ravel().tolist()
        if kernel is not None:
            factors = rows.T, np.broadcast_to(kernel.ravel(), (len(keys), kernel.size))
        if plan.reduction.takes_indices:
            given = subject.tensors.indices(index).reshape(side.shape)
            scene, indices = replace(scene, indices=given), given.ravel().tolist()
            maxima = [_tap_at(subject, key, flat) for key, flat in zip(keys, indices, strict=True)]
        lines = [
            plan.reduction.scattered(plan.axes, column, weights, flat)
            for column, flat in zip(rows.T.tolist(), indices, strict=True)
        ]
    texts = cards.scatter_cards(subject.axes, windows, lines, adds=not plan.reduction.takes_indices)
    if side is not None and (extra := _also_added(subject)):
        texts = [[*card, extra] for card in texts]
    scattered = [
        Window(*each) for each in zip(keys, texts, [False] * len(keys), maxima, strict=True)
    ]
    return _with_output_cells(replace(scene, side=side, windows=scattered, factors=factors))


def _also_added(subject: Subject) -> str:
    """What an output holds besides the products that are drawn."""
    if not subject.plan.filters:
        return ""
    bias = subject.tensors.bias(np.array([subject.channel]))
    parts = ["products from the other input channels"] if len(subject.channels_read) > 1 else []
    parts += [] if bias is None else [f"a bias of {number(float(bias[0]))}"]
    sentences = [f"Each output also gets {listed(parts)}."] if parts else []
    if isinstance(conv := subject.plan.reduction, Conv) and not conv.is_linear:
        sentences.append(f"The sums then go through {conv.activation}.")
    return " ".join(sentences)


def _tap_at(subject: Subject, key: Shape, flat: int) -> Shape:
    place = unflat_index(flat, subject.plan.counts)
    return tuple(at - axis.start(i) for at, axis, i in zip(place, subject.axes, key, strict=True))


def _window_scene(subject: Subject, scene: Scene, windows: list[Array]) -> Scene:
    plan, result = subject.plan, subject.outputs(windows)
    within = subject.in_channel - subject.channels_read.start
    texts = cards.window_cards(plan, subject.with_outer(windows), result, within, subject.excuse)
    maxima = result.argmax.tolist() if result and result.argmax is not None else None
    found = []
    for index, key in enumerate(itertools.product(*(part.tolist() for part in windows))):
        dropped = cards.is_dropped(subject.axes, key)
        won = maxima and not dropped and maxima[index] >= 0
        argmax = result.taps.tap(maxima[index])[-DRAWN_AXES:] if result and maxima and won else None
        found.append(Window(key, texts[index], dropped, argmax))
    side = result.values.reshape([len(part) for part in windows]) if result else None
    if result and subject.in_columns:
        side = result.taps.values[0].T[: len(subject.column_channels)]
    factors = plan.reduction.factors(result, within) if result else None
    return replace(scene, side=side, windows=found, factors=factors)


def build(subject: Subject, tracks: Sequence[Track], point: Point | None = None) -> Scene:
    windows, shown_slice = _page_windows(tracks), None
    if len(tracks) == DRAWN_AXES:
        depth, wanted = tracks[0], subject.view.slice
        shown_slice = (
            wanted if wanted is not None and wanted in depth.cells else _default_slice(depth)
        )
    grid = subject.patch(_page_positions(tracks, shown_slice))
    scene = Scene(subject, tuple(tracks), shown_slice, grid, None, [], point=point)
    return (_scatter_scene if subject.scatters else _window_scene)(subject, scene, windows)


def at_slice(scene: Scene, position: int) -> Scene:
    """The same windows over another slice."""
    if position == scene.slice:
        return scene
    subject = scene.subject
    grid = subject.patch(_page_positions(scene.tracks, position))
    scene = replace(scene, slice=position, grid=grid)
    return _with_output_cells(scene) if subject.scatters else scene


def without_arithmetic(scene: Scene) -> Scene:
    """Each card keeps its title. A dropped window's holds no values, and stays whole."""
    return replace(
        scene,
        factors=None,
        terms=None,
        indices=None,
        windows=[w if w.dropped else replace(w, card=w.card[:1]) for w in scene.windows],
        cell_cards=scene.cell_cards and [card[:1] for card in scene.cell_cards],
    )
