import json
from argparse import ArgumentParser, Namespace
from typing import Any

from stridelens._api import Explanation
from stridelens.ops.layers.solving import solutions
from stridelens.ops.layers.solving.ways import Way

from ._call import add_call, read_problem

HELP = "Find the numbers that give an output, for a ? in the call or the shape."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser, with_input=False)
    parser.add_argument(
        "--output", required=True, metavar="SHAPE", help="the output shape that you want"
    )
    parser.add_argument("--json", action="store_true")


def _report(way: Way) -> dict[str, Any]:
    weight = way.layer.request.weight
    extras = {"weight_shape": weight, "before": way.before, "after": way.after}
    return Explanation(way.layer).to_dict() | {key: each for key, each in extras.items() if each}


def run(arguments: Namespace) -> int:
    problem, _ = read_problem(arguments)
    found = solutions.solve(
        problem.call, problem.shape, problem.weight, problem.dtype, arguments.output
    )
    groups = {"answers": found.answers, "nearest": found.nearest, "other_ways": found.other_ways}
    if arguments.json:
        lists = {key: list(map(_report, ways)) for key, ways in groups.items()}
        print(json.dumps({"summary": found.summary} | lists))
    else:
        print(found.summary)
        for way in found.answers:
            request = way.layer.request
            weight = f" with a weight of {request.weight}" if request.weight else ""
            print(f"{request.call} on {request.shape}{weight}")
    return 0 if found.answers else 1
