"""Drawing figures through Kaleido, all in one start of the browser."""

import asyncio
import os
import shutil
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from stridelens.ops.base.errors import Error
from stridelens.viz.canvas.plotly_figure import Json
from stridelens.viz.web import scripts

_NO_KALEIDO = (
    "SVG, PNG, PDF and GIF files need Kaleido. Install the export extra "
    '(pip install ".[export]" in a clone) or pip install kaleido. HTML needs nothing more.'
)
_NO_BROWSER = (
    "SVG, PNG, PDF and GIF files need Chrome or Chromium. Install one (apt install chromium), or "
    "set BROWSER_PATH to it. HTML needs nothing more."
)


@dataclass(frozen=True)
class Order:
    figure: Json
    format: str
    scale: float


async def _draw_all(orders: Sequence[Order], progress: Callable[[int, int], None]) -> list[bytes]:
    try:
        import kaleido
        from choreographer.browsers import chromium
        from choreographer.errors import BrowserClosedError, BrowserFailedError
        from kaleido.errors import ChromeNotFoundError, KaleidoError
    except ImportError:
        raise Error(_NO_KALEIDO) from None

    class OfflineChromium(chromium.Chromium):  # type: ignore[misc]
        def get_cli(self) -> list[str]:
            return [
                *super().get_cli(),
                "--disable-background-networking",
                "--host-resolver-rules=MAP * ~NOTFOUND",
            ]

    if (path := os.environ.get("BROWSER_PATH")) and not shutil.which(path):
        raise Error(_NO_BROWSER)
    plotly = scripts.plotly_folder() / "plotly.min.js"
    drawn: list[bytes] = []
    try:
        # Left to itself, Kaleido fetches MathJax.
        async with kaleido.Kaleido(
            mathjax=False, plotlyjs=plotly, browser_cls=OfflineChromium
        ) as browser:
            for order in orders:
                size = {key: order.figure["layout"][key] for key in ("width", "height")}
                options = {"format": order.format, "scale": order.scale, **size}
                drawn.append(await browser.calc_fig(order.figure, opts=options))
                progress(len(drawn), len(orders))
    except ChromeNotFoundError:
        raise Error(_NO_BROWSER) from None
    except (BrowserClosedError, BrowserFailedError, KaleidoError, TimeoutError) as error:
        raise Error(f"The browser could not draw the figure ({error}). {_NO_BROWSER}") from None
    return drawn


def draw(orders: Sequence[Order], progress: Callable[[int, int], None]) -> list[bytes]:
    if not orders:
        return []
    # A thread of its own, because a notebook is already running an event loop.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, _draw_all(orders, progress)).result()
