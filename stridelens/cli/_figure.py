from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from pathlib import Path

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.samples import INPUTS, WEIGHTS

from ._call import add_call, read_problem

HELP = "Save a figure as SVG, PNG, PDF, GIF or HTML."
_OPTIONS = {
    "theme": (str, "light (the default), dark or transparent"),
    "width": (int, "in pixels, before --scale"),
    "scale": (float, "2 for PNG and 1 for the rest by default"),
    "window": (str, "the window to pin, such as 2,1"),
    "focus": (str, "the position at the centre of a large tensor's detail"),
    "slice": (int, "the depth position shown of a 3-D tensor"),
    "values": (str, f"the sample input: {', '.join(INPUTS)}"),
    "weights": (str, f"the sample weights: {', '.join(WEIGHTS)}"),
    "seed": (int, "for random samples"),
    "batch": (int, "the batch item shown"),
    "channel": (int, "the output channel shown"),
    "in_channel": (int, "the input channel shown of a convolution"),
    "reading": (str, "of a transposed convolution: stamp or zeros"),
    "frames": (int, "the most frames in a GIF (48 by default)"),
}
_SWITCHES = {
    "numbers": "write values in the cells",
    "title": "put the call above the figure",
    "shade": "shade cells by how many windows read them",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser, optional=True)
    parser.add_argument("-o", "--output", type=Path, metavar="FILE")
    parser.add_argument(
        "--from", dest="manifest", type=Path, metavar="MANIFEST", help="a TOML file of figures"
    )
    for name, (kind, text) in _OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    for name, text in _SWITCHES.items():
        parser.add_argument(f"--{name}", action=BooleanOptionalAction, help=text)


def run(arguments: Namespace) -> int:
    from stridelens.viz.export import files, manifest

    settings = {key: getattr(arguments, key) for key in (*_OPTIONS, *_SWITCHES)}
    if arguments.manifest:
        single = (arguments.call, arguments.output, arguments.input, *settings.values())
        if arguments.shape or any(value is not None for value in single):
            raise Error("--from takes everything from the manifest. Leave the other arguments out.")
        wanted = manifest.read_manifest(arguments.manifest)
    elif arguments.call and arguments.output:
        problem, data = read_problem(arguments)
        wanted = [(files.job(problem.layer(), settings, data), arguments.output)]
    else:
        raise Error("Give a call and -o FILE, or --from MANIFEST.")
    files.save(wanted)
    for job, path in wanted:
        print(f"{path}: {job.alt}")
    return 0
