"""A scene with gradients in place of values: the output's is given, and the input's follows."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stridelens.ops.base.wording import capital, coordinates, factor, listed, number
from stridelens.ops.compute.gradients import Received
from stridelens.ops.geometry.axis import Cell, Shape, flat_index

from .cards import KIND_NAMES, Card
from .scene import Scene, Window
from .subject import Patch, Subject

_MOST_TERMS = 9
_NONE = "No gradient"


def _term(amount: float, factors: list[float] | None) -> str:
    if factors is None or factors[1] == 1:
        return factor(amount)
    return f"{factor(factors[0])}·{factor(factors[1])}"


def _sender_keys(found: Received, rank: int) -> list[Shape]:
    return [key[-rank:] for key in itertools.product(*(part.tolist() for part in found.windows))]


def _entries(found: Received) -> list[range]:
    """For each cell, its run of entries."""
    edges = np.searchsorted(found.cells, np.arange(math.prod(found.shape) + 1)).tolist()
    return list(itertools.starmap(range, itertools.pairwise(edges)))


def _input_cards(subject: Subject, found: Received, cells: Sequence[range]) -> list[Card]:
    keys, senders = _sender_keys(found, len(cells)), found.senders.tolist()
    amounts = found.amounts.tolist()
    factors = [None] * len(amounts) if found.factors is None else found.factors.tolist()
    fed = len(subject.plan.reduction.channels_fed(subject.plan.axes, subject.in_channel))
    mixed = f", over {fed} output channels" if subject.plan.filters and fed > 1 else ""
    cards = []
    for place, run, total in zip(
        itertools.product(*cells), _entries(found), found.totals.ravel().tolist(), strict=True
    ):
        title = f"Gradient of input {coordinates(place)}"
        if not run:
            cards.append([title, _NONE, "No output sends it any."])
        elif len(run) > _MOST_TERMS:
            cards.append(
                [
                    title,
                    f"sum of {len(run)} terms = {number(total)}",
                    f"From {len(run)} kernel elements{mixed}.",
                ]
            )
        else:
            terms = " + ".join(_term(amounts[i], factors[i]) for i in run)
            sources = list(dict.fromkeys(coordinates(keys[senders[i]]) for i in run))
            noun = "output" if len(sources) == 1 else "outputs"
            sums = number(total) if terms == factor(total) else f"{terms} = {number(total)}"
            cards.append([title, sums, f"From {noun} {listed(sources)}{mixed}."])
    return cards


def _output_card(subject: Subject, place: Shape, value: float) -> Card:
    given = (
        "A column of sample values"
        if subject.in_columns and not subject.scatters
        else f"{number(value)}, a sample value"
    )
    return [f"Gradient of output {coordinates(place)}", given]


def _of_scatter(scene: Scene) -> Scene:
    subject, windows = scene.subject, scene.window_indices
    assert scene.grid.values is not None
    places = itertools.product(*(part.tolist() for part in scene.positions))
    cell_cards = [
        _output_card(subject, place, value)
        if kind == Cell.INPUT
        else [f"Cropped cell {coordinates(place)}", _NONE]
        for place, kind, value in zip(
            places, scene.grid.kinds.flat, scene.grid.values.ravel().tolist(), strict=True
        )
    ]
    scene = replace(scene, side=None, cell_cards=cell_cards)
    if not scene.windows:
        return scene
    cells = [range(int(part[0]), int(part[-1]) + 1) for part in windows]
    channels = subject.column_channels if subject.in_columns else [subject.in_channel]
    found = list(filter(None, (subject.received(cells, channel) for channel in channels)))
    if len(found) < len(channels):
        return replace(
            scene,
            windows=[replace(w, card=[w.card[0], _too_large(subject)]) for w in scene.windows],
        )
    shape = (len(channels), -1) if subject.in_columns else tuple(map(len, cells))
    side = np.reshape([each.totals for each in found], shape)
    cards = _input_cards(subject, found[0], cells)
    if subject.in_columns:
        cards = [
            [
                f"Gradient of column {flat_index(w.key, subject.plan.lengths)}",
                ", ".join(map(number, column)),
            ]
            for w, column in zip(scene.windows, side.T.tolist(), strict=True)
        ]
    return replace(
        scene,
        side=side,
        windows=[replace(w, card=card) for w, card in zip(scene.windows, cards, strict=True)],
        starved=np.reshape([each.starved for each in found], shape),
    )


def _too_large(subject: Subject) -> str:
    return subject.excuse or "These gradients need more arithmetic than a picture may. Use Python."


def _with_output_gradients(scene: Scene) -> Scene:
    subject = scene.subject
    channels = subject.column_channels if subject.in_columns else [subject.output_channel]
    given = subject.gradients(scene.window_indices, channels)
    windows: list[Window] = [
        w if w.dropped else replace(w, card=_output_card(subject, w.key, value))
        for w, value in zip(scene.windows, given[0].ravel().tolist(), strict=True)
    ]
    side = given.reshape(len(channels), len(windows)) if subject.in_columns else given[0]
    return replace(scene, side=side, windows=windows)


def _of_windows(scene: Scene) -> Scene:
    subject, kinds = scene.subject, scene.grid.kinds
    scene, real = _with_output_gradients(scene), kinds == Cell.INPUT
    places = itertools.product(*(part.tolist() for part in scene.positions))
    cards = [
        [
            f"Cell {coordinates(place)}",
            _too_large(subject) if kind == Cell.INPUT else capital(KIND_NAMES[kind]),
        ]
        for place, kind in zip(places, kinds.ravel().tolist(), strict=True)
    ]
    located = [axis.locate(part) for axis, part in zip(subject.axes, scene.positions, strict=True)]
    sources = [cells[kind == Cell.INPUT].tolist() for cells, kind in located]
    cells = [range(part[0], part[-1] + 1) for part in sources if part]
    if not real.any() or (found := subject.received(cells, subject.in_channel)) is None:
        return replace(scene, cell_cards=cards)
    values, starved = np.zeros(kinds.shape), np.zeros(kinds.shape, bool)
    values[real], starved[real] = found.totals.ravel(), found.starved.ravel()
    on_page = {window.key: index for index, window in enumerate(scene.windows)}
    page_of = [on_page.get(key, -1) for key in _sender_keys(found, len(cells))]
    senders: list[list[int]] = [[] for _ in cards]
    for index, card, run in zip(
        np.flatnonzero(real).tolist(),
        _input_cards(subject, found, cells),
        _entries(found),
        strict=True,
    ):
        cards[index] = card
        senders[index] = sorted(
            {page_of[i] for i in found.senders[run.start : run.stop].tolist()} - {-1}
        )
    return replace(
        scene, grid=Patch(values, kinds), cell_cards=cards, starved=starved, senders=senders
    )


def with_gradients(scene: Scene) -> Scene:
    return _of_scatter(scene) if scene.subject.scatters else _of_windows(scene)
