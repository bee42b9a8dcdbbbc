"""What flows through a graph: tensors that are only shapes, and values that are not known."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stridelens.ops.geometry.axis import Shape

from .places import Site

INPUT = -1  # the source of a model's input, which no step made
CONTIGUOUS: Shape = ()


class _Unstated(str):
    """Equal to the dtype that it names, but no choice of the user's."""


DEFAULT_FLOAT: str = _Unstated("float32")


@dataclass(eq=False, slots=True)
class Tensor:
    """`shape` and `strides` are None, and `dtype` is empty, where they are not known.

    `source` is the index of the step that made it, `INPUT`, or None for a constant or a parameter.
    A `foreign` tensor is not PyTorch's, so that its methods mean other things.
    """

    shape: Shape | None = None
    dtype: str = ""
    strides: Shape | None = CONTIGUOUS
    source: int | None = None
    values: Any = None
    foreign: bool = False

    @property
    def sizes(self) -> Shape:
        """The shape, for a rule: those run only on known shapes."""
        assert self.shape is not None
        return self.shape

    @property
    def number(self) -> Any:
        """The value of a tensor with one cell, or None."""
        is_listed = isinstance(self.values, tuple | list) and len(self.values) == 1
        value = self.values[0] if is_listed else self.values
        return value if isinstance(value, int | float) else None

    def like(self, shape: Shape | list[int], dtype: str | None = None) -> "Tensor":
        """A new tensor computed from this one. PyTorch may carry an unusual layout over."""
        strides = CONTIGUOUS if self.strides == CONTIGUOUS else None
        dtype = self.dtype if dtype is None else dtype
        return Tensor(tuple(shape), dtype, strides, foreign=self.foreign)


@dataclass(eq=False, slots=True)
class Unknown:
    """Something that only running the script could tell.

    `name` is what a message calls it. `path` is its dotted name if it comes from outside the text,
    as `torch.nn.ReLU` does. `root` is the variable, never assigned, that it was computed from as if
    that were a tensor. `site` is the call that returned it.
    """

    name: str = ""
    path: str = ""
    root: str = ""
    site: Site | None = None


def tensors_in(value: Any, depth: int = 3) -> Iterator[Tensor]:
    """The tensors in an argument or a result, which may be lists of them."""
    if isinstance(value, Tensor):
        yield value
    elif depth and isinstance(value, tuple | list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item, depth - 1)
