import json
from argparse import ArgumentParser, Namespace
from dataclasses import asdict

from stridelens.ops.porting import comparison, size_mistakes
from stridelens.ops.reading.shapes import read_shape

from ._call import add_call, read_problem

HELP = "Compare one layer's output across frameworks and runtimes."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser)
    parser.add_argument("--got", metavar="SHAPE", help="the shape that you got instead")
    parser.add_argument("--json", action="store_true")


def run(arguments: Namespace) -> int:
    problem, _ = read_problem(arguments)
    request = problem.request()
    rows, found = comparison.compare(request), comparison.survey(request)
    causes = (
        size_mistakes.diagnose(found, read_shape(arguments.got, "shape that you got"))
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
    if found.plan.refused:
        problem.layer()  # raises the framework's own error
    return 0
