from argparse import ArgumentParser, Namespace
from pathlib import Path

from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import is_standard_output, write_whole
from stridelens.ops.base.wording import counted, listed

HELP = "Write a lesson or a practice round as a page to print, or its answer key."


def add_arguments(parser: ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group(required=True)
    source.add_argument("lesson", nargs="?", help="a name such as ceil-mode, or a .toml file")
    source.add_argument("--practice", metavar="TOPIC", help="such as mixed")
    parser.add_argument("--seed", type=int, default=1, help="the quiz number of a practice round")
    parser.add_argument("--key", action="store_true", help="with the answers and their pictures")
    parser.add_argument("-o", "--output", type=Path, metavar="FILE.html", required=True)


def run(arguments: Namespace) -> int:
    from stridelens.viz.export import handout
    from stridelens.viz.learning import catalogue, lessons
    from stridelens.viz.learning.progress import Place

    path, name = arguments.output, arguments.lesson
    if path.suffix.lower() not in (".html", ".htm") and not is_standard_output(path):
        raise Error("A handout is a web page: name it FILE.html. A browser prints it, to PDF too.")
    if name and name.lower().endswith(".toml"):
        lesson = lessons.read_lesson(Path(name))
    else:
        shelf = catalogue.lessons()
        found = Place(name, topic=arguments.practice or "", seed=arguments.seed).course(shelf)
        if isinstance(found, Error):
            known = f" Give a .toml file, or one of {listed(shelf, 'or')}." if name else ""
            raise Error(f"{found}{known}")
        lesson = found
    write_whole(path, handout.document(lesson, arguments.key))
    if not is_standard_output(path):
        print(f"{path}: {lesson.title}, {counted(len(lesson.steps), 'step')}")
    return 0
