"""Twenty figures from one manifest, beside one."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from .common import print_table

ROUNDS = 3


def _seconds(folder, count, extension):
    entries = (
        f'[[figure]]\noutput = "{n}.{extension}"\ncall = "nn.MaxPool2d(3, 3, 1, ceil_mode=True)"\n'
        f'shape = "1, 1, {6 + n % 4}, {8 + n // 4}"\n'
        for n in range(count)
    )
    manifest = folder / "figures.toml"
    manifest.write_text("".join(entries))
    start = time.perf_counter()
    command = [sys.executable, "-m", "stridelens", "figure", "--from", str(manifest)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for extension in ("svg", "png"):
            pairs = [[_seconds(Path(folder), n, extension) for n in (1, 20)] for _ in range(ROUNDS)]
            one, twenty = map(median, zip(*pairs, strict=True))
            rows.append(
                (extension.upper(), f"{one:.1f}", f"{twenty:.1f}", f"{twenty / one:.1f}", 5)
            )
    print_table(("Format", "One, s", "Twenty, s", "Ratio", "Goal"), *rows)


if __name__ == "__main__":
    main()
