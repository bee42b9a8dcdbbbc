"""What every result with a figure can do. Drawing code is imported only when one is asked for."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stridelens.ops.base.errors import Error

if TYPE_CHECKING:
    from plotly.graph_objects import Figure

    from stridelens.viz.export.job import Job


class Pictured(ABC):
    """The options of each method are those of `stridelens figure`."""

    @property
    @abstractmethod
    def summary(self) -> str: ...

    @abstractmethod
    def _job(self, settings: Mapping[str, Any]) -> Job: ...

    def figure(self, **options: Any) -> Figure:
        """A Plotly figure."""
        from stridelens.viz.export import notebook

        return notebook.graph_object(self._job(options))

    def save(self, path: str | os.PathLike[str], **options: Any) -> None:
        """Write .svg, .png, .pdf, .gif or .html."""
        from stridelens.viz.export import files

        if not isinstance(path, str | os.PathLike):
            raise Error(f"save takes a path such as figure.svg, not {type(path).__name__}.")
        files.save([(self._job(options), Path(path))])

    def interactive(self, **options: Any) -> object:
        """For a notebook: the app's own picture, with hover and play."""
        from stridelens.viz.export import notebook

        return notebook.Interactive(self._job(options))

    def _repr_svg_(self) -> str:
        """There is no HTML form beside it: viewers prefer that, and GitHub strips its pictures."""
        from stridelens.viz.export import notebook

        return notebook.captioned_svg(self._job({}), self.summary)
