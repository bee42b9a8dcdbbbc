"""The shape pass. A source adds steps in order, and gets back the tensors that each gives.

Shapes are worked out as the steps arrive, because source code computes with them: the next call's
arguments may be `x.shape[2:]`.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Call, Request

from . import windows
from .places import Source
from .rules.rule import Rule
from .steps import Fault, Kind, Label, Network, Step, Unclear
from .tensors import INPUT, Tensor, tensors_in

# The user's own output shapes for unknown steps, by name. None stands for the step's input shape.
Supplied = Mapping[str, Shape | None]


class Graph:
    """Work on constants and parameters leaves no step, unless it fails.

    While `doubt` holds a reason, the steps may not run as they are added, so a misfit is unknown
    and no failure. While `running`, a layer is a step even on a tensor that the model made itself.
    """

    def __init__(self, framework: str = "PyTorch", supplied: Supplied | None = None) -> None:
        self.framework, self.supplied = framework, supplied or {}
        self.steps: list[Step] = []
        self.failure: Step | None = None
        self.input_shape: Shape | None = None
        self.doubt = ""
        self.running = False
        self.plans: dict[object, Plan] = {}
        self._notes: dict[str, None] = {}

    def input(self, shape: Shape | None, dtype: str = "") -> Tensor:
        self.input_shape = self.input_shape or shape
        return Tensor(shape, dtype, source=INPUT)

    def note(self, sentence: str) -> None:
        """An assumption that the answer rests on."""
        if not self.failure:
            self._notes[sentence] = None

    def apply(
        self, label: Label, rule: Rule, args: Sequence[Any], keywords: Mapping[str, Any], call: str
    ) -> Any:
        """A step that is no window. The result is a tensor, or tuples of them."""
        named = rule.named(args, keywords)
        step = self._step(label, call, rule.kind, rule.inputs(named))
        step.rule, step.args = rule.id, named
        if self.failure or any(each.shape is None for each in rule.inputs(named)):
            return self._finished(step, Tensor())
        try:
            return self._finished(step, rule.run(args, keywords))
        except Fault as fault:
            self._refuse(step, fault)
        except Unclear as reason:
            step.unknown = str(reason)
        return self._finished(step, Tensor())

    def window(
        self,
        label: Label,
        call: Call,
        x: Tensor,
        weight: Tensor | None = None,
        bias: Tensor | None = None,
        indices: Tensor | None = None,
    ) -> Any:
        """A step of one of the dialects' operators: a tensor, or that and its indices."""
        step = self._step(label, str(call), windows.kind_of(call.operator), [x])
        step.window = call
        step.args = {"input": x, "weight": weight, "bias": bias, "indices": indices}
        if not self.failure and x.shape is not None:
            step.request = windows.request_of(call, x, weight, bias)
            try:
                step.plan = self._lowered(step.request)
            except Error as error:
                self._reject(step, error)
        return self._finished(step, windows.results(call, step.plan, x))

    def rejected(self, label: Label, call: str, kind: Kind, x: Tensor, error: Error) -> Tensor:
        """A window step whose arguments make no call."""
        step = self._step(label, call, kind, [x])
        self._reject(step, error)
        return self._tensor(step, None)

    def opaque(
        self,
        label: Label,
        call: str,
        inputs: Sequence[Tensor],
        reason: str,
        shape: Shape | None = None,
    ) -> Tensor:
        """A step with no rule. Its `shape` may be known all the same, or come from the user."""
        step = self._step(label, call, "other", inputs)
        if shape is None and None not in step.input_shapes:
            step.unknown = reason
        return self._tensor(step, shape if step.reached else None)

    def fail(self, label: Label, call: str, inputs: Sequence[Tensor], fault: Fault) -> None:
        """Something other than a layer raises, as an assertion does."""
        if not self.failure and not self.doubt:
            step = self._step(label, call, "other", inputs)
            self._refuse(step, fault)
            self._tensor(step, None)

    def latest(self) -> list[Tensor]:
        """The last step's output, if any: the input of a step that names none."""
        return [Tensor(step.output_shape, source=step.index) for step in self.steps[-1:]]

    def truncate(self, count: int) -> None:
        """Forget all but the first steps."""
        del self.steps[count:]
        if self.failure and self.failure.index >= count:
            self.failure = None

    def finish(self, result: Any, source: Source | None = None) -> Network:
        outputs = list(tensors_in(result))
        first = outputs[0] if outputs else Tensor()
        if len(outputs) > 1 and all(each.shape is not None for each in outputs):
            shapes = ", ".join(str(each.shape) for each in outputs[:8])
            self.note(f"The model gives {len(outputs)} tensors ({shapes}); the first is reported.")
        return Network(
            tuple(self.steps),
            self.input_shape,
            None if self.failure else first.shape,
            first.source if first.source in range(len(self.steps)) else None,
            self.failure,
            tuple(self._notes),
            self.framework,
            source,
        )

    def _lowered(self, request: Request) -> Plan:
        key = (str(request.call), request.shape, request.weight, request.bias, request.dtypes)
        if key not in self.plans:
            self.plans[key] = request.operator.lower(request)
        return self.plans[key]

    def _step(self, label: Label, call: str, kind: Kind, inputs: Iterable[Tensor]) -> Step:
        tensors = list(inputs)
        sources, shapes = tuple(t.source for t in tensors), tuple(t.shape for t in tensors)
        index, reached = len(self.steps), not self.failure
        return Step(index, label.name, call, kind, sources, shapes, label.place, reached=reached)

    def _reject(self, step: Step, error: Error) -> None:
        step.error = error.with_traceback(None)
        if error.raises and not self.failure:
            self._refuse(step, windows.fault_of(error))
        elif not self.failure:
            step.unknown = str(error).removesuffix(".")

    def _refuse(self, step: Step, fault: Fault) -> None:
        if self.doubt:
            step.unknown = f"it does not fit here ({fault.cause or fault.words}), but {self.doubt}"
        else:
            step.fault, self.failure = replace(fault), step

    def _tensor(self, step: Step, shape: Shape | None) -> Tensor:
        result: Tensor = self._finished(step, Tensor(shape, strides=None))
        return result

    def _supplied(self, step: Step) -> Shape | None:
        if step.name in self.supplied:
            return self.supplied[step.name] or next(iter(step.input_shapes), None)
        for site in (step.place.constructor, step.place.call):
            if site and site.line in site.source.supplied and step.input_shapes:
                return site.source.supplied[site.line] or step.input_shapes[0]
        return None

    def _finished(self, step: Step, result: Any) -> Any:
        if step.unknown and (given := self._supplied(step)) is not None:
            # No rule made this shape, so nothing may be concluded from one.
            step.unknown, step.rule, result = "", "", Tensor(given, strides=None)
            self.note(f"The output of {step.name} is {given}, as you gave it.")
        outputs = list(tensors_in(result))
        for shape in (each.shape for each in outputs if each.shape):
            limits.MODEL_DIMENSIONS.check(len(shape))
            limits.MODEL_SIZE.check(max(shape))
        is_layer = step.window or step.error or step.place.constructor
        if step.fault or (self.running and is_layer) or any(i is not None for i in step.inputs):
            limits.MODEL_STEPS.check(step.index + 1)
            step.output_shapes = tuple(each.shape for each in outputs if each.shape is not None)
            self.steps.append(step)
            for each in outputs:
                each.source = step.index
        return result
