"""The TOML files that users write: manifests and lessons."""

import tomllib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error, suggestion
from stridelens.ops.base.safe_write import naming_faults
from stridelens.ops.base.wording import excerpt, listed

from .text import decoded

FORMAT = 1
_TOO_LONG = "It holds an integer of more than 64 bits. Use a smaller number."


def _check_values(value: Any) -> None:
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            _check_values(each)
    elif isinstance(value, int) and value.bit_length() > 64:
        raise Error(_TOO_LONG)
    elif isinstance(value, str) and "\0" in value:
        raise Error(f"The text {excerpt(repr(value))} holds a NUL character. Remove it.")


def read_toml(path: Path) -> dict[str, Any]:
    """Messages do not name the file: the caller adds that, with the entry."""
    with naming_faults("It cannot be read: {}. Check the path."), path.open("rb") as file:
        limits.TABLE_BYTES.check(path.stat().st_size)
        limits.TABLE_BYTES.check(len(content := file.read(limits.TABLE_BYTES.most + 1)))
    try:
        _check_values(table := tomllib.loads(decoded(content)))
    except Error:
        raise
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise Error(f"It is not valid TOML: {error}.") from None
    except ValueError:  # Python's own limit on digits
        raise Error(_TOO_LONG) from None
    if (version := table.pop("format", FORMAT)) != FORMAT:
        raise Error(
            f"format = {excerpt(repr(version))} is not known. Use format = {FORMAT}, "
            "or a newer stridelens."
        )
    return table


def check_fields(
    table: Mapping[str, Any], known: Collection[str], required: Collection[str] = ()
) -> None:
    for key in table:
        if key not in known:
            hint = suggestion(key, known) or f" The fields are {listed(known)}."
            raise Error(f"The field {excerpt(key)} is not known.{hint}")
    for key in required:
        if key not in table:
            raise Error(f"The field “{key}” is missing. Add it.")


def text_field(table: Mapping[str, Any], key: str) -> str:
    """Text, or a shape written as a list."""
    value = table.get(key, "")
    if isinstance(value, list) and key in ("shape", "weight"):
        return ", ".join(map(str, value))
    if not isinstance(value, str):
        raise Error(f"The field “{key}” is not text. Put it in quotes.")
    return value


def entries(table: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    found = table.get(key)
    if (
        not found
        or not isinstance(found, list)
        or not all(isinstance(entry, dict) for entry in found)
    ):
        raise Error(f"The field “{key}” is missing. Start each entry with a [[{key}]] line.")
    return found
