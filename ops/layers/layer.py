"""A problem as the user states it, and the layer that it turns out to be."""

from dataclasses import dataclass, fields, replace
from functools import lru_cache
from typing import Any

import numpy as np

from stridelens.ops.base.errors import Error
from stridelens.ops.compute import formats, kernels
from stridelens.ops.geometry.axis import Array, Shape
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators.request import Request
from stridelens.ops.reading.code.calls import read_call
from stridelens.ops.reading.code.live_layers import read_layer
from stridelens.ops.reading.shapes import read_dtypes, read_shape, shape_text


@dataclass(frozen=True)
class Problem:
    """The four texts that state a case. A link, a manifest and the app all hold one."""

    call: str
    shape: str = ""
    weight: str = ""
    dtype: str = ""

    @classmethod
    def of(cls, request: Request) -> "Problem":
        shapes = shape_text(request.shape), shape_text(request.weight)
        return cls(str(request.call), *shapes, ", ".join(request.dtypes))

    def request(self) -> Request:
        return _read_problem(self)

    def layer(self) -> "Layer":
        return _lower_problem(self)


PROBLEM_KEYS = tuple(field.name for field in fields(Problem))


@dataclass(frozen=True)
class Layer:
    request: Request
    plan: Plan

    @classmethod
    def of(cls, request: Request) -> "Layer":
        plan = request.call.operator.lower(request)
        return cls(request, replace(plan, notes=request.notes + plan.notes))

    def snippet(self) -> str:
        return self.request.framework.snippet(self)

    def run(self, x: Any, weight: Any = None, bias: Any = None) -> kernels.Result:
        """Arrays are converted to a dtype that was asked for; otherwise their own is checked."""
        given = self._checked({"input": x, "weight": weight, "bias": bias})
        plan = self.plan
        if not self.request.dtypes and any(
            a.dtype != formats.storage(plan.dtype) for a in given.values()
        ):
            own = tuple(formats.dtype_name(array.dtype.name) for array in given.values())
            plan = Layer.of(replace(self.request, dtypes=own)).plan
        conv = plan.conv
        dtypes = (None, conv.weight_dtype, conv.bias_dtype) if conv else (None,)
        pairs = zip(given.values(), dtypes, strict=False)
        return kernels.run(plan, *(formats.converted(a, dtype or plan.dtype) for a, dtype in pairs))

    def _checked(self, tensors: dict[str, Any]) -> dict[str, Array]:
        shapes: dict[str, Shape] = {"input": self.plan.input_shape}
        if conv := self.plan.conv:
            shapes["weight"] = conv.weight_shape
            if tensors["weight"] is None:
                raise Error(f"{self.request.name} needs a weight of shape {conv.weight_shape}.")
            if conv.bias or self.request.call.operator.functional:
                shapes["bias"] = (conv.out_channels,)
            if tensors["bias"] is not None and self.request.call.operator.functional is False:
                self._refuse_unwanted_bias()
        arrays = {}
        for name, tensor in tensors.items():
            if tensor is None and name != "input":
                continue
            if name not in shapes:
                raise Error(f"This {self.request.name} has no {name}. Leave it out.")
            arrays[name] = _as_array(tensor, name, self.plan.dtype)
            if arrays[name].shape != shapes[name]:
                raise Error(
                    f"The {name} has the shape {arrays[name].shape}, but this layer was explained "
                    f"for {shapes[name]}. Pass that shape, or call explain with the new one."
                )
        return arrays

    def _refuse_unwanted_bias(self) -> None:
        """Let a dialect that has its own error for a bias raise it."""
        if self.request.get("bias", False) is None:
            Layer.of(replace(self.request, call=self.request.call.changed(bias=True)))


def _as_array(tensor: Any, name: str, dtype: str) -> Array:
    try:
        if hasattr(tensor, "detach"):
            tensor = tensor.detach().cpu()
            if str(tensor.dtype).endswith("bfloat16"):
                return formats.cast(np.asarray(tensor.float()), "bfloat16")
        array = np.asarray(tensor, None if hasattr(tensor, "dtype") else np.float64)
    except (TypeError, ValueError, OverflowError, RuntimeError) as error:
        raise Error(f"The {name} is not an array of numbers: {error}") from None
    if not formats.known_dtype(array.dtype.name):
        raise Error(f"The {name} holds {array.dtype.name}. Give an array of real numbers.")
    return array if hasattr(tensor, "dtype") else formats.converted(array, dtype)


def _is_blank(given: Any) -> bool:
    return given is None or (isinstance(given, str) and not given.strip())


def read_request(call: object, shape: Any = None, weight: Any = None, dtype: Any = None) -> Request:
    """What is given outright wins over what the text says."""
    reading = read_call(call) if isinstance(call, str) else read_layer(call)
    shape = reading.shape if _is_blank(shape) else shape
    weight = reading.weight if _is_blank(weight) else weight
    if shape is None:
        example = (1, 1, *(8,) * (reading.call.operator.rank or 2))
        raise Error(f"The input shape is missing. Give one, such as {example}.")
    operator = reading.call.operator
    weighted = operator.with_role("weight") or operator.with_role("out_channels")
    return Request(
        reading.call,
        read_shape(shape),
        read_shape(weight, "weight shape") if weight is not None and weighted else None,
        read_dtypes(dtype) or reading.dtypes,
        reading.bias,
        reading.notes,
    )


def read(call: object, shape: Any = None, weight: Any = None, dtype: Any = None) -> Layer:
    return Layer.of(read_request(call, shape, weight, dtype))


@lru_cache(maxsize=128)
def _read_problem(problem: Problem) -> Request:
    return read_request(problem.call, problem.shape, problem.weight, problem.dtype)


@lru_cache(maxsize=128)
def _lower_problem(problem: Problem) -> Layer:
    return Layer.of(_read_problem(problem))
