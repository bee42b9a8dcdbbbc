from argparse import ArgumentParser, Namespace
from pathlib import Path

from stridelens.ops.base.safe_write import is_standard_output, write_whole
from stridelens.ops.porting import vectors

HELP = "Write test vectors for each edge of an operator."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("operator", help="such as nn.MaxPool2d or onnx.Conv")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE", required=True)
    parser.add_argument("--seed", type=int, default=0)


def run(arguments: Namespace) -> int:
    operator = vectors.find_operator(arguments.operator)
    lines = list(vectors.lines(operator, arguments.seed))
    write_whole(arguments.output, "".join(f"{line}\n" for line in lines).encode())
    if not is_standard_output(arguments.output):
        print(f"{arguments.output}: {len(lines)} cases of {operator.name}")
    return 0
