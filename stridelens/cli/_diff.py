import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stridelens._diff import Diff
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Array
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers import own_data
from stridelens.ops.porting.diagnosis import question
from stridelens.ops.reading.data.files import Expected

from . import _figure
from ._call import add_call, first_plan, is_file, read_data, read_tensors

HELP = "Say what is different between two calls, or a call and your kernel's output, and why."


def add_arguments(parser: ArgumentParser) -> None:
    add_call(parser)
    parser.add_argument("other", help="a second call, or a file with the output that you got")
    parser.add_argument("--bias", type=Path, metavar="FILE", help="your own bias")
    parser.add_argument("--json", action="store_true")
    _figure.add_options(parser)


def _output(path: Path, plan: Plan | None) -> Array:
    if not plan:
        return read_data(path, None).array
    expected = Expected(math.prod(plan.output_shape), plan.output_dtype)
    return own_data.as_output(read_data(path, expected), plan)


def _bias(path: Path, plan: Plan | None) -> Array:
    expected = None
    if plan and plan.filters:
        expected = Expected(plan.out_channels, plan.filters.bias_dtype or plan.dtype)
    return read_data(path, expected).array.ravel()


def run(arguments: Namespace) -> int:
    problem, x, weight = read_tensors(arguments)
    other, plan = arguments.other, first_plan(problem)
    if "(" not in other or is_file(other):
        if x is None:
            raise Error("To judge an output, give the input that it came from as --input FILE.")
        other = _output(Path(other), plan)
    bias = _bias(arguments.bias, plan) if arguments.bias else None
    given_weight = (problem.weight or None) if weight is None else weight
    found = Diff(
        question.diff(problem.call, other, problem.shape, x, given_weight, bias, problem.dtype)
    )
    print(json.dumps(found.to_dict()) if arguments.json else repr(found))
    _figure.save(found._job, arguments)
    return int(not found.same)
