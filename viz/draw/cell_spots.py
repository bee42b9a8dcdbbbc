"""What the pointer finds on each cell of a grid."""

import numpy as np

from stridelens.ops.base.wording import number
from stridelens.ops.geometry import coverage
from stridelens.ops.geometry.axis import Cell
from stridelens.viz.canvas.hover import CellLine, Cells
from stridelens.viz.scene.cards import KIND_NAMES
from stridelens.viz.scene.viewport import Track

from .board import LONE_ROW, Board, plane_tracks


def _line(track: Track) -> CellLine:
    axis = track.axis
    own_sources, kinds = axis.locate(track.positions)
    taps = [
        [axis.start(w) + t * axis.dilation for t in track.visible_taps(w)] for w in track.windows
    ]
    readers: list[list[int]] = [[] for _ in track.cells]
    sources = np.where(kinds == Cell.PADDING, own_sources, -1).tolist()
    for index, positions in enumerate(taps):
        offsets = [position - track.cells.start for position in positions]
        copies = (sources[offset] for offset in offsets)
        originals = [
            cell - track.cells.start for cell in copies if cell >= 0 and cell in track.cells
        ]
        for offset in {*offsets, *originals}:
            readers[offset].append(index)
    counts = coverage.readers(axis, track.positions).tolist()
    return {
        "names": [
            f"{track.words.cell} {number(cell)}" if track is not LONE_ROW else ""
            for cell in track.cells
        ],
        "readers": readers,
        "counts": counts
        if axis.pad_mode == "constant"
        else list(map(max, counts, map(len, readers))),
        "windows": len(track.windows),
    }


def of(board: Board, numbers: bool) -> Cells:
    scene, grid = board.scene, board.grid
    values = scene.grid.values if numbers else None
    depth_readers = coverage.readers(scene.depth.axis, scene.positions[0])[0] if scene.depth else 1
    return {
        "box": grid.box,
        "size": grid.x.cell,
        "lines": list(map(_line, plane_tracks(scene))),
        "kinds": (scene.grid.kinds + ord("0")).astype(np.uint8).tobytes().decode(),
        "kindNames": list(KIND_NAMES.values()),
        "values": "" if values is None else " ".join(map(number, values.ravel().tolist())),
        "cards": scene.cell_cards,
        "senders": scene.senders,
        "depthReaders": int(depth_readers),
        "onPage": scene.depth_tap is not None,
        "copies": scene.subject.pads,
    }
