import sys
from argparse import ArgumentParser, Namespace

from stridelens._api import Translation
from stridelens.ops.porting import chains
from stridelens.ops.porting.programs import ports

from ._call import add_call, read_problem

HELP = "Give the same layer in another framework."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser)
    parser.add_argument("--to", required=True, help="torch, onnx, keras or mindspore")
    parser.add_argument(
        "--code", action="store_true", help="print a module that runs, at any input size"
    )


def run(arguments: Namespace) -> int:
    problem, _ = read_problem(arguments)
    steps = chains.read_chain(problem.call, problem.shape, problem.weight, problem.dtype)
    if arguments.code:
        print(ports.code_of(steps, arguments.to), end="")
        return 0
    result = Translation(steps, arguments.to)
    print(*result, sep="\n")
    for note in result.notes:
        print(note, file=sys.stderr)
    return 0
