"""Solving on a huge input, against the same question on a small one and against `explain`."""

import timeit
from functools import partial

import stridelens

from .common import print_table

_QUESTIONS = {
    "nn.MaxPool1d(3, stride=?)": lambda n: ((1, 1, n), (1, 1, 4)),
    "nn.Conv2d(3, 8, 7, stride=2)": lambda n: ("1, 3, ?, ?", (1, 8, n // 4, n // 8)),
    "nn.Conv1d(1, 1, ?, stride=?, padding=?)": lambda n: ((1, 1, n), (1, 1, n // 2)),
}


def _seconds(work):
    return min(timeit.repeat(work, number=1, repeat=5))


def main():
    explaining = _seconds(partial(stridelens.explain, "nn.MaxPool1d(3, stride=2)", (1, 1, 64)))
    rows = [("Question", "64 cells", "10⁹ cells", "Ratio", "Times `explain`")]
    for call, sizes in _QUESTIONS.items():
        small, huge = (
            _seconds(partial(stridelens.solve, call, shape, output=output))
            for shape, output in map(sizes, (64, 10**9))
        )
        times = (f"{seconds * 1000:.0f} ms" for seconds in (small, huge))
        rows.append((f"`{call}`", *times, f"{huge / small:.1f}", f"{huge / explaining:.0f}"))
    print_table(*rows)


if __name__ == "__main__":
    main()
