import sys
from argparse import ArgumentParser, Namespace

from stridelens.ops.porting import translation
from stridelens.ops.porting.programs import ports

from ._call import add_call, read_problem

HELP = "Give the same layer in another framework."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser)
    parser.add_argument("--to", required=True, help="torch, onnx or keras")
    parser.add_argument(
        "--code", action="store_true", help="print a module that runs, at any input size"
    )


def run(arguments: Namespace) -> int:
    problem, _ = read_problem(arguments)
    if arguments.code:
        print(ports.code_of(problem.layer(), arguments.to), end="")
        return 0
    result = translation.translate(problem.layer(), arguments.to)
    print(*result.calls, sep="\n")
    for note in result.notes:
        print(note, file=sys.stderr)
    return 0
