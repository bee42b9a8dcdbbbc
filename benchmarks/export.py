"""Figure commands beside `stridelens explain`, each as a whole process."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from .common import print_table

ROUNDS = 5
CALL = "nn.MaxPool2d(3, 3, 1, ceil_mode=True)"


def _seconds(arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "stridelens", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def _commands(folder):
    """Each with its goal, as a multiple of the first."""
    manifest, layer = folder / "figures.toml", (CALL, "--shape", "1,1,6,8")
    manifest.write_text(
        "".join(
            f'[[figure]]\noutput = "{n}.svg"\ncall = "{CALL}"\n'
            f'shape = "1, 1, {6 + n % 10}, {8 + n // 10}"\n'
            for n in range(100)
        )
    )
    yield "explain", ("explain", *layer), ""
    for name in ("svg", "png", "pdf"):
        yield f"One {name.upper()}", ("figure", *layer, "-o", folder / f"a.{name}"), 3
    yield "One GIF of 12 frames", ("figure", *layer, "-o", folder / "a.gif"), ""
    yield "100 SVGs from a manifest", ("figure", "--from", manifest), 30


def main():
    with tempfile.TemporaryDirectory() as folder:
        names, commands, goals = zip(*_commands(Path(folder)), strict=True)
        rounds = [list(map(_seconds, commands)) for _ in range(ROUNDS)]
    times = list(map(median, zip(*rounds, strict=True)))
    rows = (
        (name, f"{seconds:.2f}", f"{seconds / times[0]:.1f}", goal)
        for name, seconds, goal in zip(names, times, goals, strict=True)
    )
    print_table(("Command", "Seconds", "Ratio", "Goal"), *rows)


if __name__ == "__main__":
    main()
