"""What the benchmarks share."""

import sys

from tests.support import serving


def bare_app():
    """With the same server settings as stridelens, so that only the apps differ."""
    port = serving.free_port()
    return serving.running([sys.executable, "-m", "benchmarks.bare_app", str(port)], port)


def print_table(*rows):
    header, *body = rows
    for row in (header, ["---"] * len(header), *body):
        print("| " + " | ".join(map(str, row)) + " |")
    print(flush=True)
