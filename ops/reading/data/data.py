"""What a reader gives."""

from dataclasses import dataclass

from stridelens.ops.geometry.axis import Array


@dataclass(frozen=True, eq=False)
class Data:
    """An image is (height, width, channels). `dtype` is None where the source names none.

    `notes` say what was skipped, and where the source could be read another way.
    """

    array: Array
    dtype: str | None = None
    notes: tuple[str, ...] = ()
    is_image: bool = False
