import sys
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import is_standard_output
from stridelens.viz.export.options import FILE_OPTIONS, LAYER_OPTIONS, Option

from ._call import add_call, read_tensors

if TYPE_CHECKING:
    from stridelens.viz.export.job import Job

HELP = "Save a figure as SVG, PNG, PDF, GIF or HTML."


def add_options(parser: ArgumentParser, options: Mapping[str, Option] = FILE_OPTIONS) -> None:
    """-o and the figure options, for any command that can draw."""
    parser.add_argument(
        "-o",
        "--output",
        type=Path,
        metavar="FILE",
        help="a figure: .svg, .png, .pdf, .gif or .html; - writes SVG to standard output",
    )
    for name, (kind, text) in options.items():
        flag = f"--{name.replace('_', '-')}"
        if kind is bool:
            parser.add_argument(flag, action=BooleanOptionalAction, help=text)
        else:
            parser.add_argument(flag, type=kind, help=text)
    parser.set_defaults(figure_options=tuple(options))


def _settings(arguments: Namespace) -> dict[str, Any]:
    return {key: getattr(arguments, key) for key in arguments.figure_options}


def _write(wanted: "list[tuple[Job, Path]]", remarks: bool) -> None:
    from stridelens.viz.export import files

    files.save(wanted)
    for job, path in wanted:
        aside = remarks or is_standard_output(path)
        print(f"{path}: {job.alt}", file=sys.stderr if aside else sys.stdout)


def save(make_job: "Callable[[Mapping[str, Any]], Job]", arguments: Namespace) -> None:
    """Write the figure, if -o asks for one, of a command that prints something else."""
    if arguments.output:
        if is_standard_output(arguments.output):
            raise Error("This command prints its answer there. Give -o the name of a file.")
        _write([(make_job(_settings(arguments)), arguments.output)], remarks=True)


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser, optional=True)
    parser.add_argument(
        "--from", dest="manifest", type=Path, metavar="MANIFEST", help="a TOML file of figures"
    )
    add_options(parser, LAYER_OPTIONS)


def run(arguments: Namespace) -> int:
    from stridelens.viz.export import manifest
    from stridelens.viz.export.layer_job import layer_job

    settings = _settings(arguments)
    if arguments.manifest:
        single = (arguments.call, arguments.output, arguments.input, *settings.values())
        texts = (arguments.shape, arguments.weight, arguments.dtype)
        if any(texts) or any(value is not None for value in single):
            raise Error("--from takes everything from the manifest. Leave the other arguments out.")
        wanted = manifest.read_manifest(arguments.manifest)
    elif arguments.call and arguments.output:
        problem, data, weight = read_tensors(arguments)
        wanted = [(layer_job(problem.layer(), settings, data, weight), arguments.output)]
    else:
        raise Error("Give a call and -o FILE, or --from MANIFEST.")
    _write(wanted, remarks=False)
    return 0
