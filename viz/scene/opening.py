"""The window that a picture opens on, where nothing surprising decides that."""

import numpy as np

from stridelens.ops.geometry.axis import Axis

from .subject import Subject
from .viewport import Track


def _is_padded(axis: Axis) -> bool:
    return max(axis.low, axis.high) > 0


def ordinary_window(subject: Subject, track: Track) -> int:
    """One whose cells all count, and whose arrow to the other grid crosses little."""
    axis, kept = track.axis, track.kept
    if not track.is_whole and not subject.blends:
        return kept[-1]
    if subject.pads:
        # At the top if it can be, which the arrow reaches without crossing the output.
        tops = [-2] if len(subject.axes) > 1 and subject.axes[-2].low > 0 else []
        dims = [*tops, *range(-1, -len(subject.axes) - 1, -1)]
        if track.dim == next((dim for dim in dims if _is_padded(subject.axes[dim])), None):
            return kept[-1] if axis.high > 0 and not tops else kept[0]
        inside = [w for w in kept if 0 <= axis.start(w) < axis.length] or [kept[0]]
        return inside[-1 if track.dim == -1 else 0]
    if subject.blends:
        mixing = [window for window in kept if axis.end(window) > axis.start(window)]
        weights = axis.weights(np.array(mixing, int))
        uneven = [
            w for w, row in zip(mixing, np.asarray(weights), strict=True) if np.ptp(row) > 0.1
        ]
        return (uneven or mixing or [kept[0]])[-1 if track.dim == -2 else 0]
    if subject.plan.reduction.takes_indices:
        return kept[-1]
    inside = [w for w in kept if axis.start(w) >= 0 and axis.end(w) < axis.extent] or [*kept]
    if (
        track.dim == -2
        and 2 * axis.low <= axis.span
        and axis.dilation == 1
        and not subject.scatters
    ):
        return kept[0]
    return inside[-1 if track.dim == (-2 if subject.scatters else -1) else 0]
