"""One step of a network, and the network that the shape pass leaves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Call, Request

from .places import Place, Source

Kind = Literal["conv", "pool", "pad", "resize", "merge", "reshape", "linear", "other"]


@dataclass(eq=False)
class Fault(Exception):
    """Why the framework would refuse a step: its own `words`, if known, and our `cause`."""

    words: str
    cause: str = ""
    raises: str = "RuntimeError"


class Unclear(Exception):
    """Raised by a rule that cannot tell the shape, with the reason as a clause."""


class Label(NamedTuple):
    """What a source knows of a step besides its arguments."""

    name: str
    place: Place = Place()


@dataclass(eq=False)
class Step:
    """`inputs` go with `input_shapes`: the index of a step, `INPUT`, or None for a constant.

    A window step has a `window`; on a known shape, a `request`; and if that is accepted, a `plan`.
    Its `args` are its tensors by role. Any other has the id of its `rule`, and that rule's `args`.
    `unknown` is set only on the step at which shapes stop being known. `error` is what reading or
    lowering a window's call raised. Steps after the failure are not `reached`.
    """

    index: int
    name: str
    call: str
    kind: Kind
    inputs: tuple[int | None, ...]
    input_shapes: tuple[Shape | None, ...]
    place: Place
    output_shapes: tuple[Shape, ...] = ()
    rule: str = ""
    args: Mapping[str, Any] = field(default_factory=dict)
    window: Call | None = None
    request: Request | None = None
    plan: Plan | None = None
    error: Error | None = None
    fault: Fault | None = None
    unknown: str = ""
    reached: bool = True

    @property
    def output_shape(self) -> Shape | None:
        return self.output_shapes[0] if self.output_shapes else None

    @property
    def is_quiet(self) -> bool:
        """An activation, a norm or the like."""
        return self.kind == "other" and self.input_shapes == (self.output_shape,)


@dataclass(frozen=True, eq=False)
class Network:
    """`output` is the index of the step that gives the first output. `notes` are assumptions."""

    steps: tuple[Step, ...]
    input_shape: Shape | None
    output_shape: Shape | None
    output: int | None
    failure: Step | None
    notes: tuple[str, ...]
    framework: str
    source: Source | None = None
    is_rebuilt: bool = False  # from an error message, so that its input is not the model's
