"""Everything that lights up for each window, gathered for the browser."""

from stridelens.viz.canvas.drawing import Box
from stridelens.viz.canvas.hover import Mark, WindowSpot
from stridelens.viz.scene.scene import Window, slices_read

from . import links
from .board import Board, plane_tracks
from .cells import box_of
from .grid_marks import SMALLEST_SOLID_CELL, GridMarks, copied_cell
from .layout import Layout


class Marker:
    def __init__(self, layout: Layout) -> None:
        self._layout, self._hover, self._scene = layout, layout.hover, layout.working.scene
        self._tracks = plane_tracks(self._scene)
        self._grids = [GridMarks(layout.hover, board) for board in layout.boards]
        self._along = [
            {window: self._measure(dim, window) for window in track.windows}
            for dim, track in enumerate(self._tracks)
        ]

    def _measure(self, dim: int, window: int) -> list[int]:
        """The window's span on the grid that has a cell for it, then on each map."""
        axis, layout = self._tracks[dim].axis, self._layout
        ranges = ((axis.start(window), axis.end(window) + 1), (window, window + 1))
        spans = [area.span(dim, *cells) for area, cells in zip(layout.maps, ranges, strict=False)]
        own = (layout.side.y, layout.side.x)[dim].span(window, window, 1)
        return [self._hover.spans([span]) for span in (own, *spans)]

    def _column_marks(self, index: int) -> list[Mark]:
        side, hover, subject = self._layout.side, self._hover, self._scene.subject
        rows = side.y.cells
        column = hover.spans([side.x.span(index, index, 1)])
        outline = Mark("outline", column, hover.spans([side.y.span(0, rows[-1], 1)]))
        if subject.plan.refused or side.x.cell < SMALLEST_SOLID_CELL:
            return [outline]
        return [outline._replace(style="own")]

    def _in_volumes(self, window: Window) -> list[Mark]:
        depth, stack, side = self._scene.depth, self._layout.stack, self._layout.side_stack
        if not depth or not stack or not side:
            return []
        _, row, column = window.key
        rows, columns = (
            (track.axis.start(index), track.axis.end(index))
            for track, index in zip(self._tracks, (row, column), strict=True)
        )
        marks = stack.pierce(self._hover, slices_read(depth), rows, columns)
        marks += side.pierce(self._hover, [depth.selected], (row, row), (column, column))
        if self._scene.subject.pads:
            source = copied_cell(depth, depth.selected)
            shown = [board.scene.slice for board in self._layout.boards]
            if source >= 0 and source not in shown and source in depth.cells:
                marks.append(self._hover.mark("frame", stack.place(source)))
        return marks

    def _area(self, board: Board, row: int, column: int) -> Box:
        """A window's cells, or for a pad the cell that it copies if that is on this grid."""
        (down, across), grid = self._tracks, board.grid
        if self._scene.subject.pads and not self._scene.depth:
            i, j = copied_cell(down, row), copied_cell(across, column)
            if min(i, j) >= 0 and i in down.cells and j in across.cells:
                return grid.cell(i, j)
        return box_of(
            grid.x.span(across.axis.start(column), across.axis.end(column)),
            grid.y.span(down.axis.start(row), down.axis.end(row)),
        )

    def _link(self, window: Window, index: int) -> str:
        """From what is read to what is written, which the backward direction turns round."""
        layout, subject, (row, column) = self._layout, self._scene.subject, (0, *window.key)[-2:]
        boards = [board for board in layout.boards if board.scene.depth_tap is not None]
        areas = [self._area(board, row, column) for board in boards]
        if window.dropped or not areas or min(areas[0].width, areas[0].height) <= 0:
            return ""
        (way, channel), side = layout.channel, layout.side
        own = side.cell(row, column)
        if subject.in_columns:
            own = box_of(side.x.span(index, index), (side.y.origin, side.y.end))
        if way == "y" and subject.pads:
            ends = [
                [(box.centre[0], y)]
                for box, y in ((areas[0], areas[0].bottom + 3), (own, own.top - 3))
            ]
        elif way == "y":
            area = areas[0]
            if subject.scatters:  # to the start of its bar, which the next bar does not cover
                bar = boards[0].rulers[1].bar(column)
                area = bar._replace(right=min(bar.right, bar.left + boards[0].grid.x.cell))
            ends = [links.upright(area, channel), links.upright(own, channel)]
        else:
            area = areas[0 if channel < areas[0].left else -1]
            y = links.lane(area, boards[0].grid.y.cell)
            ends = [
                links.level(area, y, channel),
                links.out_of(own, side, channel, layout.indices_below),
            ]
            if subject.scatters and (products := layout.working.result) and channel < area.left:
                ends[1] = links.level(products, products.centre[1], channel)
        return links.arrow(*(ends[::-1] if subject.scatters != subject.backward else ends))

    def add_windows(self) -> None:
        products, subject = self._layout.working.products, self._scene.subject
        solid = self._layout.side.x.cell >= SMALLEST_SOLID_CELL and not (
            subject.backward and subject.scatters
        )
        for index, window in enumerate(self._scene.windows):
            row, column = (0, *window.key)[-2:]
            own, *on_maps = zip(self._along[1][column], self._along[0][row], strict=True)
            # The first mark is the window's own cell: hovering a reader's input lights only that.
            marks = [
                Mark("dropped-cell" if window.dropped else "own" if solid else "outline", *own)
            ]
            if subject.in_columns:
                marks = self._column_marks(index)
            marks += [Mark("lit", *pair) for pair in on_maps]
            if indices := self._layout.working.indices:
                marks.append(self._hover.mark("lone-tap", indices.cell(row, column).inset(1)))
            for grid in self._grids:
                marks += grid.marks(window)
            spot: WindowSpot = {
                "key": window.key,
                "card": window.card,
                "dropped": window.dropped,
                "marks": marks + self._in_volumes(window),
                "link": self._link(window, index),
            }
            if products:
                spot["numbers"] = products.numbers[index]
            self._hover.windows.append(spot)
