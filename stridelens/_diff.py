"""`diff`: why two layers, or a layer and the user's own kernel, give different values."""

from __future__ import annotations

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from stridelens.ops.porting.diagnosis import question
from stridelens.ops.porting.diagnosis.verdict import Verdict

from ._pictured import Pictured

if TYPE_CHECKING:
    from stridelens.viz.export.job import Job


class Diff(Pictured):
    """How one result differs from a call's. Get one from `diff`."""

    def __init__(self, verdict: Verdict) -> None:
        self._verdict = verdict

    @property
    def same(self) -> bool:
        """Whether the two are equal, to within the rounding of their dtype."""
        return self._verdict.same

    @property
    def summary(self) -> str:
        """The cause if one was found, and where the cells differ."""
        return self._verdict.summary

    @property
    def calls(self) -> list[str]:
        """PyTorch calls that, run in order, reproduce the other. Empty if none are known."""
        return list(self._verdict.calls)

    def to_dict(self) -> dict[str, Any]:
        """What `stridelens diff --json` prints."""
        return {"same": self.same, "summary": self.summary, "calls": self.calls}

    def _job(self, settings: Mapping[str, Any]) -> Job:
        from stridelens.viz.draw import difference
        from stridelens.viz.export.job import Job
        from stridelens.viz.export.options import read_options

        title = str(self._verdict.layer.request.call)
        return Job(partial(difference.draw, self._verdict), title, read_options(settings))

    def __repr__(self) -> str:
        calls = ["", "In PyTorch, yours is:", *self.calls] if self.calls and not self.same else []
        return "\n".join([self.summary, *calls])


def diff(
    call: object,
    other: Any,
    shape: Any = None,
    *,
    x: Any = None,
    weight: Any = None,
    bias: Any = None,
) -> Diff:
    """Name the difference between a call and `other`: a second call, or your own output for `x`.

    Tensors and `shape` are in the layout of `call`. A live layer brings its own weight and bias.
    """
    if weight is None and (weight := getattr(call, "weight", None)) is not None and bias is None:
        bias = getattr(call, "bias", None)
    return Diff(question.diff(call, other, shape, x, weight, bias))
