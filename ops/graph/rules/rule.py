"""How a shape rule is declared, and what rules ask of their arguments.

A rule is a function with its framework's own signature. It returns new tensors, or raises `Fault`
where the framework would, or `Unclear` where the shape cannot be told.
"""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Fault, Kind, Unclear
from stridelens.ops.graph.tensors import Tensor, Unknown, tensors_in

_Function = TypeVar("_Function", bound=Callable[..., Any])
_PARAMETERS = ("weight", "bias", "running_mean", "running_var", "out")


@dataclass(frozen=True, eq=False)
class Rule:
    """A layer's constructor has the parameters `settings`, which reach `shape` as keywords."""

    shape: Callable[..., Any]
    kind: Kind
    settings: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return self.shape.__name__.strip("_")

    @cached_property
    def _signature(self) -> inspect.FullArgSpec:
        return inspect.getfullargspec(self.shape)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self._signature.args)

    def named(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by name."""
        found = dict(zip(self.names, args, strict=False))
        if self._signature.varargs and len(args) > len(found):
            found[self._signature.varargs] = tuple(args[len(found) :])
        return found | dict(keywords)

    def inputs(self, named: Mapping[str, Any]) -> list[Tensor]:
        """The tensors that flow in; a parameter counts only if the model computes it."""
        return [
            tensor
            for name, value in named.items()
            for tensor in tensors_in(value)
            if name not in _PARAMETERS or tensor.source is not None
        ]

    def run(self, args: Sequence[Any], keywords: Mapping[str, Any]) -> Any:
        if "**" in keywords:
            raise Unclear("the arguments after * or ** are not known")
        try:
            return self.shape(*args, **keywords)
        except Error:
            raise
        except (
            ArithmeticError,
            AssertionError,
            AttributeError,
            LookupError,
            TypeError,
            ValueError,
        ):
            raise Unclear("its arguments are in a form that is not followed") from None


# PyTorch's by their last name, which torch.x, F.x and Tensor.x share.
FUNCTIONS: dict[str, Rule] = {}
LAYERS: dict[str, Rule] = {}
KERAS_FUNCTIONS: dict[str, Rule] = {}
KERAS_LAYERS: dict[str, Rule] = {}
EINOPS: dict[str, Rule] = {}  # its layers have capitals
TRANSFORMS: dict[str, Rule] = {}  # torchvision's; likewise


def declare(
    table: dict[str, Rule], names: str, kind: Kind = "other", settings: str = ""
) -> Callable[[_Function], _Function]:
    """`names` and `settings` are separated by spaces."""

    def register(shape: _Function) -> _Function:
        table.update(dict.fromkeys(names.split(), Rule(shape, kind, tuple(settings.split()))))
        return shape

    return register


def _unclear(value: Any) -> Unclear:
    if isinstance(value, Unknown) and value.name:
        return Unclear(f"it uses {value.name[:40]}, whose value is not known")
    return Unclear("an argument cannot be worked out without running code")


def whole(value: Any) -> int:
    if isinstance(value, Tensor):
        value = value.number
    if isinstance(value, float):
        raise Fault(
            "", f"{value} is a float where an integer is needed; divide with //", "TypeError"
        )
    if not isinstance(value, int):
        raise _unclear(value)
    return int(value)


def wholes(*values: Any) -> Shape:
    """Integers given one by one, or as one sequence."""
    spread = len(values) == 1 and isinstance(values[0], tuple | list)
    return tuple(map(whole, values[0] if spread else values))


def flag(value: Any) -> bool:
    if not isinstance(value, int | None):
        raise _unclear(value)
    return bool(value)


def shape_of(value: Any) -> Shape:
    """A number counts as a tensor with no dimensions."""
    if isinstance(value, int | float):
        return ()
    if not isinstance(value, Tensor) or value.shape is None:
        raise _unclear(value)
    return value.shape


def axis_of(dim: Any, rank: int) -> int:
    """A dimension counted from the front."""
    index, count = whole(dim), max(rank, 1)
    if not -count <= index < count:
        raise Fault(
            f"Dimension out of range (expected to be in range of [{-count}, {count - 1}], "
            f"but got {index})",
            f"A tensor with {rank} dimensions has no dimension {index}",
            "IndexError",
        )
    return index % count


def resized(shape: Shape, axis: int, *sizes: int) -> Shape:
    """The shape with these sizes, or none, in place of one axis."""
    return (*shape[:axis], *sizes, *shape[axis + 1 :])
