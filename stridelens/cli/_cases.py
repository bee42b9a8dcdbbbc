from argparse import ArgumentParser, Namespace
from collections import Counter
from pathlib import Path

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import is_standard_output, naming_faults, write_whole
from stridelens.ops.porting.vectors import checking, writing
from stridelens.ops.reading.data.text import decoded

HELP = "Write test vectors for an operator or a call, or check a kernel's results against them."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "operator", nargs="?", help="a name, such as nn.MaxPool2d, or a call of your own"
    )
    parser.add_argument("-o", "--output", type=Path, metavar="FILE")
    parser.add_argument("--shape", default="", help="your call's input shape")
    parser.add_argument("--weight", default="", help="its weight's shape, if it does not give one")
    parser.add_argument("--dtype", default="", help="float32 by default")
    parser.add_argument("--seed", type=int, default=0, help="changes the values, not the settings")
    parser.add_argument(
        "--check",
        nargs=2,
        type=Path,
        metavar=("RESULTS", "VECTORS"),
        help="check your results, one line for each vector; exit status 1 if any fails",
    )


def _text(path: Path) -> str:
    with naming_faults(f"{path} cannot be read: {{}}. Check the path."), path.open("rb") as file:
        content = file.read(limits.VECTOR_BYTES.most + 1)
    limits.VECTOR_BYTES.check(len(content))
    return decoded(content)


def _check(results: Path, vectors: Path) -> int:
    outcomes = list(checking.check(_text(results), _text(vectors)))
    failures = [each for each in outcomes if each.fault]
    for each in failures:
        print(f"{each.number} ({each.edge}): {each.call} on {each.shape}\n  {each.fault}\n")
    print(f"{len(outcomes) - len(failures)} of {len(outcomes)} vectors pass.")
    for cause, count in Counter(each.cause for each in failures if each.cause).most_common(3):
        print(f"In {count}: {cause}.")
    return int(bool(failures))


def run(arguments: Namespace) -> int:
    if arguments.check:
        if arguments.operator or arguments.output:
            raise Error("--check takes everything from its two files. Leave the rest out.")
        return _check(*arguments.check)
    if not (arguments.operator and arguments.output):
        raise Error("Give an operator or a call and -o FILE, or --check RESULTS VECTORS.")
    texts = (arguments.operator, arguments.shape, arguments.weight, arguments.dtype)
    lines = writing.of_text(*texts, seed=arguments.seed)
    write_whole(arguments.output, "".join(f"{line}\n" for line in lines).encode())
    if not is_standard_output(arguments.output):
        print(f"{arguments.output}: {len(lines)} cases of {arguments.operator}")
    return 0
