"""One step of a lesson or of a practice round."""

from dataclasses import dataclass

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects.unsupported import Unmodelled, Unsupported
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.layers.problem import Problem
from stridelens.ops.operators.request import Request
from stridelens.ops.porting.systems import SYSTEMS
from stridelens.viz.state.study import Model

NO_LAYER = Problem("")


@dataclass(frozen=True)
class Question:
    """`ask` names a number to predict, or a goal to reach by changing the controls in `vary`.

    With no `ask`, the author says which of the `choices` is the `answer`; with no choices either,
    the step is text alone. A whole `model` may stand in place of the layer.
    """

    prompt: str
    problem: Problem
    ask: str
    text: str = ""
    after: str = ""
    axis: int | None = None
    window: Shape = ()
    system: str = ""
    target: int = 0
    vary: tuple[str, ...] = ()
    values: str = "random"
    shade: bool = False
    choices: tuple[str, ...] | tuple[float, ...] = ()
    answer: str = ""
    model: Model | None = None

    @property
    def is_goal(self) -> bool:
        return self.ask.startswith("make-")

    @property
    def is_number(self) -> bool:
        return bool(self.ask) and not self.is_goal

    @property
    def is_text(self) -> bool:
        return not self.ask and not self.choices

    @property
    def has_layer(self) -> bool:
        return self.problem != NO_LAYER

    @property
    def axis_index(self) -> int:
        return -1 if self.axis is None else self.axis

    def plan(self) -> Plan:
        layer = self.problem.layer()
        return self.in_system(layer.plan, layer.request)

    def in_system(self, plan: Plan, request: Request) -> Plan:
        try:
            return SYSTEMS[self.system].apply(plan, request) if self.system else plan
        except Unmodelled as reason:
            raise Error(f"{SYSTEMS[self.system].name} is not modelled here. {reason}") from None
        except Unsupported as reason:
            raise Error(f"{SYSTEMS[self.system].name} has no result here. {reason}") from None

    def window_in(self, plan: Plan) -> Shape:
        """The window asked about; negative indices count from the end."""
        window = self.window or (-1,) * plan.rank
        pairs = list(zip(window, plan.counts, strict=False))
        if len(window) != plan.rank or not all(-count <= index < count for index, count in pairs):
            raise Error(f"Give an index for each axis, within {plan.counts}.")
        return tuple(index % count for index, count in pairs)

    @property
    def layer_text(self) -> str:
        """Backquotes mark code."""
        if not self.has_layer:
            return ""
        request = self.problem.request()
        weight = f" and a weight of shape {request.weight}" if request.weight else ""
        return f"`{request.call}` on an input of shape {request.shape}{weight}"


@dataclass(frozen=True)
class Feedback:
    right: bool
    text: str
