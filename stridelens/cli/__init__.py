"""The command line. Each command is a module with HELP, add_arguments(parser) and run(arguments).

`run` returns the exit status. A module imports what is slow inside `run`, so that no command pays
for another.
"""

import argparse
import io
import sys
from collections.abc import Sequence

from stridelens.ops.base.errors import Error

from . import _cases, _compare, _explain, _figure, _serve, _translate

_COMMANDS = {
    "serve": _serve,
    "explain": _explain,
    "figure": _figure,
    "compare": _compare,
    "translate": _translate,
    "cases": _cases,
}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="stridelens",
        description="Explain sliding-window operators. "
        "Exit status: 0 done, 1 the framework would refuse, 2 anything else to mend.",
    )
    commands = parser.add_subparsers(title="commands (serve by default)", metavar="COMMAND")
    for name, module in _COMMANDS.items():
        command = commands.add_parser(name, help=module.HELP, description=module.HELP)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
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
        status: int = arguments.run(arguments)
    except Error as error:
        print(f"stridelens: {error}", file=sys.stderr)
        return 1 if error.raises else 2
    except KeyboardInterrupt:
        return 130
    return status
