import json
from argparse import ArgumentParser, Namespace
from pathlib import Path

from stridelens._trace import trace

from ._call import standard_input

HELP = "Follow the shapes through a whole model, and say where they break."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", metavar="FILE", help="the model's source or printout; - reads standard input"
    )
    parser.add_argument("--shape", default="", help="the input shape, such as 1,3,224,224")
    parser.add_argument("--json", action="store_true")


def run(arguments: Namespace) -> int:
    model = standard_input() if arguments.file == "-" else Path(arguments.file)
    found = trace(model, arguments.shape)
    print(json.dumps(found.to_dict()) if arguments.json else found)
    return 1 if found.failure else 0
