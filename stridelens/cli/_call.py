"""The arguments that give a call and its input, which most commands share."""

import contextlib
import io
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Array
from stridelens.ops.layers import own_data
from stridelens.ops.layers.problem import Problem
from stridelens.ops.reading.data.text import decoded


def add_call(parser: ArgumentParser, optional: bool = False, with_input: bool = True) -> None:
    parser.add_argument(
        "call",
        nargs="?" if optional else None,
        help="the layer, as its framework's users type it; - reads standard input",
    )
    parser.add_argument("--shape", default="", help="the input shape, such as 1,3,32,32")
    parser.add_argument(
        "--weight", default="", help="the weight's shape, where the call does not give it"
    )
    parser.add_argument(
        "--dtype", default="", help="one dtype, or the input's, weight's and bias's"
    )
    if not with_input:
        parser.set_defaults(input=None)
        return
    parser.add_argument(
        "--input",
        type=Path,
        metavar="FILE",
        help="your own input: .npy, a table, a printout or an image",
    )


def standard_input() -> str:
    if not isinstance(sys.stdin, io.TextIOWrapper):
        return sys.stdin.read() if sys.stdin else ""
    content: bytes = sys.stdin.buffer.read(limits.FILE_BYTES.most + 1)
    limits.FILE_BYTES.check(len(content))
    try:
        return decoded(content)
    except Error as error:
        with contextlib.suppress(UnicodeDecodeError):
            return content.decode(sys.stdin.encoding)  # a Windows pipe has the locale's
        raise Error(f"Standard input: {error}") from None


def read_problem(arguments: Namespace) -> tuple[Problem, Array | None]:
    call = standard_input() if arguments.call == "-" else arguments.call
    problem = Problem(call, arguments.shape, arguments.weight, arguments.dtype)
    if arguments.input is None:
        return problem, None
    problem, data = own_data.load(problem, arguments.input)
    for note in data.notes:
        print(f"{arguments.input.name}: {note}", file=sys.stderr)
    return problem, data.array
