"""From a model, in whichever form it is given, to its network."""

from collections.abc import Mapping
from pathlib import Path

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.base.safe_write import naming_faults
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Network
from stridelens.ops.reading.code.models import read_model
from stridelens.ops.reading.data.text import decoded

_MOST_BYTES_A_CHARACTER = 4


def _text_of(path: Path) -> str:
    most = limits.MODEL_TEXT.most * _MOST_BYTES_A_CHARACTER
    with naming_faults(f"{path} cannot be read: {{}}. Check the path."), path.open("rb") as file:
        content = file.read(most + 1)
    try:
        if len(content) > most:
            limits.MODEL_TEXT.check(max(len(content), path.stat().st_size))
        return decoded(content)
    except Error as error:
        raise Error(f"{path.name}: {error}") from None


def loaded(model: object) -> object:
    """What a file holds, so that it is read once however often it is traced."""
    return _text_of(model) if isinstance(model, Path) else model


def network_of(
    model: object, shape: Shape | None, supplied: Mapping[str, Shape] | None = None
) -> Network:
    """`shape` replaces the model's own. `supplied` are output shapes of unknown steps, by name."""
    model = loaded(model)
    if isinstance(model, str):
        return read_model(model, shape, supplied)
    raise Error(f"A model must be text or a pathlib.Path, not {type(model).__name__}.")
