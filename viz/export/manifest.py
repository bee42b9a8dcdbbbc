"""A set of figures described in a TOML file."""

import os
import sys
from pathlib import Path
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.layers import own_data
from stridelens.ops.layers.problem import PROBLEM_KEYS, Problem
from stridelens.ops.reading.data import toml

from . import files
from .job import Job
from .layer_job import layer_job
from .options import LAYER_OPTIONS

_KEYS = ("output", *PROBLEM_KEYS, "input", *LAYER_OPTIONS)


def _figure(entry: dict[str, Any], folder: Path) -> tuple[Job, Path]:
    toml.check_fields(entry, _KEYS, required=("output", "call"))
    problem = Problem(*(toml.text_field(entry, key) for key in PROBLEM_KEYS))
    data = None
    if "input" in entry:
        problem, found = own_data.load(problem, folder / toml.text_field(entry, "input"))
        data = found.array
        for note in found.notes:
            print(f"{entry['input']}: {note}", file=sys.stderr)
    path = Path(os.path.normpath(folder / toml.text_field(entry, "output")))
    files.format_of(path)
    settings = {key: value for key, value in entry.items() if key in LAYER_OPTIONS}
    return layer_job(problem.layer(), settings, data), path


def read_manifest(path: Path) -> list[tuple[Job, Path]]:
    """Paths in a manifest are relative to its own folder."""
    place, figures = str(path), dict[Path, Job]()
    try:
        table = toml.read_toml(path)
        toml.check_fields(table, ("defaults", "figure"))
        if not isinstance(defaults := table.get("defaults", {}), dict):
            raise Error("The field “defaults” is not a table. Start it with a [defaults] line.")
        for number, entry in enumerate(toml.entries(table, "figure"), 1):
            place = f"{path}, figure {number}"
            job, output = _figure(defaults | entry, path.parent)
            if figures.setdefault(output, job) is not job:
                raise Error(
                    f"An earlier figure also writes {output.name}. Give each its own output."
                )
    except Error as error:
        raise Error(f"{place}: {error}", error.raises) from None
    return [(job, output) for output, job in figures.items()]
