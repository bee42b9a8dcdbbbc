import sys
from argparse import ArgumentParser, Namespace

from stridelens.ops.porting import translation

from ._call import add_call, read_problem

HELP = "Give the same layer in another framework."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser)
    parser.add_argument("--to", required=True, help="torch, onnx or keras")


def run(arguments: Namespace) -> int:
    problem, _ = read_problem(arguments)
    result = translation.translate(problem.layer(), arguments.to)
    print(*result.calls, sep="\n")
    for note in result.notes:
        print(note, file=sys.stderr)
    return 0
