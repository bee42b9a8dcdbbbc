"""Which of a project's files an import names. Paths have forward slashes and no leading one."""

import posixpath
import sys
from collections.abc import Container, Iterable

# These have overlays, so a copy of their source is never followed.
LIBRARIES = frozenset(
    (
        "torch",
        "torchvision",
        "keras",
        "tf_keras",
        "tensorflow",
        "mindspore",
        "numpy",
        "einops",
        "onnx",
    )
)


def folders_of(path: str) -> list[str]:
    """Those that hold it, from the nearest to the project's own, which is ""."""
    parts = path.split("/")[:-1]
    return ["/".join(parts[:count]) for count in range(len(parts), -1, -1)]


class Listing:
    """The files, and the folders that hold them."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._known = {each for path in paths for each in (path, *folders_of(path))}

    def __contains__(self, path: object) -> bool:
        return path in self._known


def file_of(stem: str, listing: Container[str]) -> str | None:
    """A module's file. A package without `__init__.py` has none."""
    paths = (posixpath.join(stem, "__init__.py"), f"{stem}.py")
    return next((path for path in paths if path in listing), None)


def exists(stem: str, listing: Container[str]) -> bool:
    return bool(file_of(stem, listing)) or stem in listing


def _below(folder: str, module: str, listing: Container[str]) -> list[str]:
    names = module.split(".") if module else []
    stems = [posixpath.join(folder, *names[:count]) for count in range(1, len(names) + 1)]
    return (stems or [folder]) if not stems or exists(stems[-1], listing) else []


def locate(
    module: str, level: int, importer: str, start: str, listing: Container[str]
) -> list[str]:
    """The packages on the way to a module and then the module, each as a path with no suffix.

    Empty if it is no part of the project. `level` counts the dots of a relative import. An absolute
    one is sought beside the `start` file, and then wherever else projects usually look.
    """
    if level:
        folders = folders_of(importer)[level - 1 : level]
    elif (root := module.partition(".")[0]) in LIBRARIES or not module:
        return []
    elif root in sys.stdlib_module_names:  # only a script's neighbours can hide these
        beside = posixpath.dirname(start)
        folders = [] if posixpath.join(beside, "__init__.py") in listing else [beside]
    else:
        above = folders_of(start)
        folders = [*above, *(posixpath.join(each, "src") for each in above)]
        folders += [posixpath.dirname(importer)]
    found = (_below(folder, module, listing) for folder in folders)
    others = (each for each in found if each and (level or f"{each[-1]}.py" != importer))
    return next(others, [])


def dotted(path: str) -> str:
    """A name for a file's module that no library can have."""
    return "." + path.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


def is_above(stem: str, start: str) -> bool:
    """Whether this package holds the start file. Running a script skips their `__init__.py`."""
    return stem in folders_of(start)
