"""From a model, in whichever form it is given, to its network."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import naming_faults
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.graph import Supplied
from stridelens.ops.graph.steps import Network
from stridelens.ops.reading import project_files
from stridelens.ops.reading.code.import_graph import names_a_file
from stridelens.ops.reading.code.models import read_model
from stridelens.ops.reading.live.layers import is_module, refuse_cell
from stridelens.ops.reading.project_files import SUFFIXES, Gathered

from . import deep_stack, gc_pause, wanted
from .fixing import placeholders
from .retracing import Retrace

_MOST_BYTES_A_CHARACTER = 4
_BYTES = {".onnx": limits.ONNX_BYTES, ".zip": limits.ARCHIVE_BYTES, ".ipynb": limits.PROJECT_BYTES}


def _onnx_reader() -> ModuleType:
    from stridelens.ops.reading.onnx_graphs import tracing  # onnx is slow to import

    return tracing


def _suffix(name: str) -> str:
    return Path(name).suffix.lower()


def _check_size(size: int, name: str) -> None:
    if limit := _BYTES.get(_suffix(name)):
        limit.check(size)
    elif size > limits.MODEL_TEXT.most * _MOST_BYTES_A_CHARACTER:
        limits.MODEL_TEXT.check(size)


@contextmanager
def _named(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise Error(f"{name}: {error}") from None


def of_bytes(
    content: bytes, name: str, entry: str = "", limit: limits.Limit = limits.MODEL_TEXT
) -> object:
    """The model in a file of that name: text, an ONNX model, or a project within the `limit`."""
    with _named(name):
        _check_size(len(content), name)
        if _suffix(name) == ".onnx":
            return _onnx_reader().parsed(content)
        if _suffix(name) == ".zip":
            return project_files.of_zip(content, entry, limit)
        if _suffix(name) == ".ipynb":
            return project_files.of_uploads({name: content})
        return project_files.source_text(content, name)


def kept(files: Sequence[tuple[str, bytes]]) -> str | bytes:
    """What is worth keeping of an upload: its text, or an ONNX model without its weights."""
    (name, content), *others = files
    if others:
        if alone := next((each for each, _ in files if _suffix(each) not in SUFFIXES), None):
            raise Error(f"{alone} must come alone. Only .py and .ipynb files go together.")
        if len(dict(files)) < len(files):
            raise Error("Two of the files have one name. Upload their folder as a zip file.")
        return project_files.of_uploads(dict(files)).text
    if not content.strip():
        raise Error(f"{name} is empty.")
    found = of_bytes(content, name)
    if isinstance(found, Gathered):
        return found.text
    return found if isinstance(found, str) else bytes(_onnx_reader().without_weights(found))


def loaded(model: object, entry: str = "") -> object:
    """What a path holds, so that it is read once however often it is traced."""
    if not isinstance(model, Path):
        return model
    with naming_faults(f"{model} cannot be read: {{}}. Check the path."):
        if model.is_dir():
            with _named(str(model)):
                return project_files.of_folder(model.resolve(), entry.strip())
        with model.open("rb") as file:
            size = model.stat().st_size
            _check_size(size, model.name)
            # A pipe or a device has no size, and may have no end.
            content = file.read(size or limits.MODEL_TEXT.most * _MOST_BYTES_A_CHARACTER + 1)
        if model.suffix in SUFFIXES:
            with _named(model.name):
                return project_files.of_file(model.resolve(), content)
    return of_bytes(content, model.name, entry.strip(), limits.PROJECT_TEXT)


def _of_text(
    model: str | Gathered, supplied: Supplied | None, entry: str, shape: Shape | None
) -> tuple[Network, Retrace]:
    text, start = (model, None) if isinstance(model, str) else (model.text, model.start)

    def read(text: str, shape: Shape | None, entry: str) -> Network:
        with gc_pause.paused():
            network = deep_stack.call(partial(read_model, text, shape, supplied, entry, start))
        return placeholders.checked(network)

    first = read(text, shape, entry)
    # Another model of the text may fail on another input, and would then be taken in its place.
    chosen = entry or (first.entry if first.entries or names_a_file(first.entry) else "")
    return first, lambda edited, other: read(edited or text, other or shape, chosen)


def _of_any(
    model: object, shape: Shape | None, supplied: Supplied | None, entry: str, *inputs: Any
) -> tuple[Network, Retrace]:
    refuse_cell(model)
    if any(each is not None for each in inputs) and not is_module(model):
        raise Error(
            "args and kwargs are the inputs of a torch.nn.Module. Give a shape, or end the source "
            "with a call such as model(torch.randn(1, 3, 64, 64), torch.randn(1, 8))."
        )
    if isinstance(model, str | Gathered):
        return _of_text(model, supplied, entry, shape)
    if entry:
        raise Error("entry picks a model in source code. Leave it out for this kind of model.")
    if is_module(model):
        from stridelens.ops.reading.live import tracing

        live, resized = tracing.traced(model, shape, *inputs)
        return live, lambda _, other: resized(other)
    if type(model).__name__ == "ModelProto":
        read = partial(_onnx_reader().network, model, supplied=supplied)
        return read(shape), lambda _, other: read(other or shape)
    raise Error(
        "A model must be text, a pathlib.Path, a torch.nn.Module or an onnx.ModelProto, "
        f"not {type(model).__name__}."
    )


def traced(
    model: object,
    shape: Shape | None,
    supplied: Supplied | None = None,
    entry: str = "",
    want: Shape | None = None,
    args: Any = None,
    kwargs: Any = None,
) -> tuple[Network, Retrace]:
    """The network, and a way to trace the same model again in other text or on another input.

    `shape` replaces the model's own. `supplied` are output shapes of unknown steps, by name.
    """
    network, retrace = _of_any(loaded(model, entry), shape, supplied, entry, args, kwargs)
    return wanted.checked(network, want), lambda *change: wanted.checked(retrace(*change), want)
