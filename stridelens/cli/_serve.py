from argparse import ArgumentParser, Namespace
from pathlib import Path

HELP = "Open the app."


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--host", default="localhost", help="0.0.0.0 serves a whole network, with no login"
    )
    parser.add_argument("--port", type=int, help="8501, or the next one free, by default")
    parser.add_argument("--headless", action="store_true", help="do not open a browser")
    parser.add_argument("--lessons", type=Path, metavar="DIR", help="a folder of your own lessons")


def run(arguments: Namespace) -> int:
    from stridelens.viz.ui.main import main
    from stridelens.viz.ui.runtime import server

    server.serve(main, arguments.host, arguments.port, arguments.headless, arguments.lessons)
    return 0
