"""The command line. Exit status: 0 done, 1 the framework would refuse, 2 anything else to mend."""

import argparse
import io
import json
import sys
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path

from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import write_whole
from stridelens.ops.compute import kernels
from stridelens.ops.compute.samples import INPUTS, WEIGHTS, Tensors
from stridelens.ops.geometry.axis import Array
from stridelens.ops.layers import own_data, summary
from stridelens.ops.layers.problem import Problem
from stridelens.ops.porting import comparison, size_mistakes, translation, vectors
from stridelens.ops.reading.shapes import read_shape

from ._api import Explanation

Arguments = argparse.Namespace
_FIGURE_OPTIONS = {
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
_FIGURE_SWITCHES = {
    "numbers": "write values in the cells",
    "title": "put the call above the figure",
    "shade": "shade cells by how many windows read them",
}


def _problem(arguments: Arguments) -> tuple[Problem, Array | None]:
    call = sys.stdin.read() if arguments.call == "-" else arguments.call
    problem = Problem(call, arguments.shape, arguments.weight, arguments.dtype)
    if arguments.input is None:
        return problem, None
    problem, data = own_data.load(problem, arguments.input)
    for note in data.notes:
        print(f"{arguments.input.name}: {note}", file=sys.stderr)
    return problem, data.array


def _explain(arguments: Arguments) -> None:
    problem, data = _problem(arguments)
    layer = problem.layer()
    report, plan = Explanation(layer).to_dict(), layer.plan
    results: dict[str, Array] = {}
    if data is not None:
        if plan.filters:
            print("The values use stridelens's sample weights and bias.", file=sys.stderr)
        results = kernels.named(kernels.run(plan, *Tensors(plan, own_input=data).whole()))
    if arguments.json:
        print(json.dumps(report | {key: vectors.json_values(a) for key, a in results.items()}))
        return
    print(f"{report['call']}\n{plan.input_shape} -> {plan.output_shape}\n\n{report['summary']}\n")
    for name, *steps in summary.derivation(plan):
        print(name.text, *(f"  {step.heading}: {step.text}" for step in steps), sep="\n")
    for fact in summary.facts(plan):
        print(fact)
    for key, array in results.items():
        print(f"\n{key}:\n{array}")


def _figure(arguments: Arguments) -> None:
    from stridelens.viz.export import files, manifest

    settings = {key: getattr(arguments, key) for key in (*_FIGURE_OPTIONS, *_FIGURE_SWITCHES)}
    if arguments.manifest:
        single = (arguments.call, arguments.output, arguments.input, *settings.values())
        if arguments.shape or any(value is not None for value in single):
            raise Error("--from takes everything from the manifest. Leave the other arguments out.")
        wanted = manifest.read_manifest(arguments.manifest)
    elif arguments.call and arguments.output:
        problem, data = _problem(arguments)
        wanted = [(files.job(problem.layer(), settings, data), arguments.output)]
    else:
        raise Error("Give a call and -o FILE, or --from MANIFEST.")
    files.save(wanted)
    for job, path in wanted:
        print(f"{path}: {job.alt}")


def _compare(arguments: Arguments) -> None:
    problem, _ = _problem(arguments)
    request = problem.request()
    rows, plan = comparison.compare(request), comparison.plan_of(request)
    causes = (
        size_mistakes.diagnose(plan, read_shape(arguments.got, "shape that you got"))
        if arguments.got
        else []
    )
    if arguments.json:
        report = {
            "call": str(request.call),
            "verdict": rows.verdict,
            "systems": list(map(asdict, rows)),
        }
        print(json.dumps(report | ({"causes": causes} if causes else {})))
    else:
        print("\n\n".join([str(rows), *causes]))
    if plan.refused:
        problem.layer()  # raises the framework's own refusal


def _translate(arguments: Arguments) -> None:
    result = translation.translate(_problem(arguments)[0].layer(), arguments.to)
    print(*result.calls, sep="\n")
    for note in result.notes:
        print(note, file=sys.stderr)


def _cases(arguments: Arguments) -> None:
    operator = vectors.find_operator(arguments.operator)
    lines = list(vectors.lines(operator, arguments.seed))
    write_whole(arguments.output, "".join(f"{line}\n" for line in lines).encode())
    print(f"{arguments.output}: {len(lines)} cases of {operator.name}")


def _serve(arguments: Arguments) -> None:
    from stridelens.viz.ui.runtime import server

    server.serve(arguments.host, arguments.port, arguments.headless, arguments.lessons)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stridelens",
        description=f"Explain sliding-window operators. {__doc__.partition('. ')[2]}",
    )
    commands = parser.add_subparsers(title="commands (serve by default)", metavar="COMMAND")

    def command(
        run: Callable[[Arguments], None], text: str, call: str | None = ""
    ) -> argparse.ArgumentParser:
        sub = commands.add_parser(run.__name__.lstrip("_"), help=text, description=text)
        sub.set_defaults(run=run)
        if call is not None:
            sub.add_argument(
                "call",
                nargs=call or None,
                help="the layer, as its framework's users type it; - reads standard input",
            )
            sub.add_argument("--shape", default="", help="the input shape, such as 1,3,32,32")
            sub.add_argument(
                "--weight", default="", help="the weight's shape, where the call does not give it"
            )
            sub.add_argument(
                "--dtype", default="", help="one dtype, or the input's, weight's and bias's"
            )
            sub.add_argument(
                "--input",
                type=Path,
                metavar="FILE",
                help="your own input: .npy, a table, a printout or an image",
            )
        return sub

    serve = command(_serve, "Open the app.", call=None)
    serve.add_argument(
        "--host", default="localhost", help="0.0.0.0 serves a whole network, with no login"
    )
    serve.add_argument("--port", type=int, help="8501, or the next one free, by default")
    serve.add_argument("--headless", action="store_true", help="do not open a browser")
    serve.add_argument("--lessons", type=Path, metavar="DIR", help="a folder of your own lessons")
    command(_explain, "Say what size the output has, and why.").add_argument(
        "--json", action="store_true"
    )
    figure = command(_figure, "Save a figure as SVG, PNG, PDF, GIF or HTML.", call="?")
    figure.add_argument("-o", "--output", type=Path, metavar="FILE")
    figure.add_argument(
        "--from", dest="manifest", type=Path, metavar="MANIFEST", help="a TOML file of figures"
    )
    for name, (kind, text) in _FIGURE_OPTIONS.items():
        figure.add_argument(f"--{name.replace('_', '-')}", type=kind, help=text)
    for name, text in _FIGURE_SWITCHES.items():
        figure.add_argument(f"--{name}", action=argparse.BooleanOptionalAction, help=text)
    compare = command(_compare, "Put one layer through every system.")
    compare.add_argument("--got", metavar="SHAPE", help="the shape that you got instead")
    compare.add_argument("--json", action="store_true")
    command(_translate, "Give the same layer in another framework.").add_argument(
        "--to", required=True, help="torch, onnx or keras"
    )
    cases = command(_cases, "Write test vectors for each edge of an operator.", call=None)
    cases.add_argument("operator", help="such as nn.MaxPool2d or onnx.Conv")
    cases.add_argument("-o", "--output", type=Path, metavar="FILE", required=True)
    cases.add_argument("--seed", type=int, default=0)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help")):
        words.insert(0, "serve")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")  # a Windows pipe would refuse ⌈ and −
    arguments = _parser().parse_args(words)
    try:
        arguments.run(arguments)
    except Error as error:
        print(f"stridelens: {error}", file=sys.stderr)
        return 1 if error.raises else 2
    except KeyboardInterrupt:
        return 130
    return 0
