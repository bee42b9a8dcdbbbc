"""`trace`: a whole network on one input shape."""

from __future__ import annotations

from functools import cached_property
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph import steps
from stridelens.ops.layers.layer import Layer
from stridelens.ops.networks import answer, sources
from stridelens.ops.reading.shapes import read_shape

from ._api import Explanation


def _listed(shape: Shape | None) -> list[int] | None:
    return None if shape is None else list(shape)


class Step:
    """One call of a layer or a function. Get these from `Trace.steps`."""

    def __init__(self, step: steps.Step) -> None:
        self._step = step

    @property
    def name(self) -> str:
        """Its place in the model, such as "layer2.0.conv1"."""
        return self._step.name

    @property
    def call(self) -> str:
        return self._step.call

    @property
    def kind(self) -> str:
        """One of conv, pool, pad, resize, merge, reshape, linear and other."""
        return self._step.kind

    @property
    def input_shapes(self) -> tuple[Shape | None, ...]:
        return self._step.input_shapes

    @property
    def output_shape(self) -> Shape | None:
        """None at the failure, and where it is unknown."""
        return self._step.output_shape

    def explain(self) -> Explanation:
        """The windows of a window step. Raises `Error` for any other, and for one that fails."""
        step = self._step
        if step.request:
            return Explanation(Layer.of(step.request))
        if step.error:
            raise Error(str(step.error), step.error.raises)
        if step.window:
            raise Error(f"The input of {step.name} is unknown. Give explain its call and a shape.")
        raise Error(f"{step.name} has no windows. Pick a convolution, a pool, a pad or a resize.")

    def _to_dict(self) -> dict[str, Any]:
        step = self._step
        return {
            "name": step.name,
            "call": step.call,
            "kind": step.kind,
            "line": step.place.line,
            "inputs": list(step.inputs),
            "input_shapes": list(map(_listed, step.input_shapes)),
            "output_shape": _listed(step.output_shape),
        }

    def __repr__(self) -> str:
        return f"{self.name}: {self.call} -> {self.output_shape}"


class Trace:
    """A network on one input shape. Get one from `trace`."""

    def __init__(self, model: object, network: steps.Network) -> None:
        self._model, self._network = model, network

    @property
    def output_shape(self) -> Shape | None:
        """None where the model fails or the shape is unknown."""
        return self._network.output_shape

    @cached_property
    def steps(self) -> list[Step]:
        """What ran, in order, up to and with the failure. A module used twice is two steps."""
        return [Step(step) for step in self._network.steps if step.reached]

    @property
    def failure(self) -> Step | None:
        """The step that the framework would refuse."""
        failure = self._network.failure
        return self.steps[failure.index] if failure else None

    @property
    def summary(self) -> str:
        """The answer in words, with every assumption that was made."""
        return answer.summary(self._network)

    def to_dict(self) -> dict[str, Any]:
        """What `stridelens trace --json` prints."""
        network = self._network
        failure = None
        if (step := network.failure) and step.fault:
            failure = {"step": step.index, "raises": step.fault.raises, "message": step.fault.words}
        return {
            "input_shape": _listed(network.input_shape),
            "output_shape": _listed(network.output_shape),
            "summary": self.summary,
            "notes": list(network.notes),
            "failure": failure,
            "steps": [each._to_dict() for each in self.steps],
        }

    def __repr__(self) -> str:
        rows = [
            (each.name, each.call[:70], "fails" if each is self.failure else each.output_shape)
            for each in self.steps
        ]
        names, calls = (max((len(str(row[i])) for row in rows), default=0) for i in (0, 1))
        lines = (
            f"{name:{names}}  {call:{calls}}  {'unknown' if shape is None else shape}"
            for name, call, shape in rows
        )
        return "\n".join([*lines, "", self.summary])


def trace(model: object, shape: Any = None) -> Trace:
    """Follow a model's shapes, without running it.

    `model` is its source or what `print(model)` gave, or a `pathlib.Path` to that. A model that its
    framework would refuse is a result; text that cannot be read raises `Error`.
    """
    is_blank = shape is None or (isinstance(shape, str) and not shape.strip())
    model = sources.loaded(model)
    return Trace(model, sources.network_of(model, None if is_blank else read_shape(shape)))
