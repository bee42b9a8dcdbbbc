"""What the benchmarks share."""

import sys
from pathlib import Path

from tests.support import serving


def bare_app():
    """With the same server settings and tuning as stridelens, so that only the apps differ."""
    port = serving.free_port()
    script = str(Path(__file__).with_name("bare_app.py"))
    serve = f"server.run({script!r}, '127.0.0.1', {port}, headless=True)"
    code = f"from stridelens.viz.ui.runtime import server; {serve}"
    return serving.running([sys.executable, "-c", code], port)


def print_table(*rows):
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
