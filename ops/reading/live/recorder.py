"""PyTorch's calls, turned into steps as a copy of a model runs on tensors that are only shapes.

Our declarations give each step its meaning and the words of its error, which PyTorch checks less
strictly without values. Wherever PyTorch gives a shape, that shape wins.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.graph import binding, windows
from stridelens.ops.graph.graph import Graph
from stridelens.ops.graph.operation import Operation
from stridelens.ops.graph.shown import shown_call, shown_operation
from stridelens.ops.graph.steps import Label
from stridelens.ops.graph.tensors import Tensor, tensors_in
from stridelens.ops.interpreter.values import MISSING, Fault, Symbol, Unsupported
from stridelens.ops.libraries.declare import OPERATIONS
from stridelens.ops.operators.request import Operator

from . import layers
from .meta_copy import MetaCopy

Keywords = dict[str, Any]
_MOVES = ("to", "cpu", "cuda", "xpu", "npu", "pin_memory")
_SAME_CELLS = (
    *_MOVES,
    *("contiguous", "clone", "detach", "data", "requires_grad_", "type", "type_as"),
    *("float", "double", "half", "bfloat16", "long", "int", "bool"),
)
_MODULES = {"F": "torch.nn.functional", "x": "torch.Tensor"}


class Lost(BaseException):
    """Shapes are not known from here. The model's own handlers must not catch this."""


class Failed(RuntimeError):
    """What the real layer would raise, for a model that catches it."""


def _name_of(function: Any) -> str:
    name = getattr(function, "__name__", "call")
    if name == "__get__":
        return str(getattr(function.__self__, "__name__", name))
    return name


def _tensors(value: Any) -> list[Any]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def _strides(tensor: Any) -> tuple[int, ...] | None:
    return tuple(tensor.stride()) if tensor.layout is torch.strided else None


def _shape_only(function: Callable[..., Any], name: str, args: Any, keywords: Keywords) -> Any:
    """One tensor without values leaves the others no use for theirs."""
    if args and torch.nn.parameter.is_lazy(args[0]):
        return function(*args, **keywords)
    if name in _MOVES:
        wanted = [*args[1:], *keywords.values()]
        dtypes = [getattr(each, "dtype", each) for each in wanted]
        return args[0].to(next((d for d in dtypes if isinstance(d, torch.dtype)), args[0].dtype))
    if "device" in keywords and keywords["device"] is not None:
        keywords = keywords | {"device": "meta"}
    if any(each.is_meta for each in _tensors([args, keywords])):
        args, keywords = tree_map_only(torch.Tensor, lambda t: t.to("meta"), (args, keywords))
    return function(*args, **keywords)


class Recorder(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
    """`owners` are the names of the modules that are running, innermost last."""

    def __init__(self, copies: MetaCopy) -> None:
        super().__init__()
        self.graph, self.copies = Graph(), copies
        self.owners, self.notes = [""], list[str]()
        self._is_paused = False
        self._flowing: dict[int, tuple[Any, Tensor]] = {}  # holding a tensor keeps its id unique

    def enter(self, shape: Sequence[int], dtype: Any) -> Any:
        x = torch.empty(shape, dtype=dtype, device="meta")
        self._flowing[id(x)] = x, self.graph.input(tuple(shape))
        return x

    def ours(self, value: Any) -> Any:
        """The same arguments or result, with our tensors in place of PyTorch's."""
        if isinstance(value, torch.Tensor):
            known = self._flowing.get(id(value))
            return known[1] if known else Tensor(tuple(value.shape), "", _strides(value))
        if isinstance(value, torch.dtype | torch.memory_format):
            return Symbol(str(value))
        if isinstance(value, dict):
            return {key: self.ours(each) for key, each in value.items()}
        if isinstance(value, tuple | list):
            items = list(map(self.ours, value))
            return items if isinstance(value, list) else tuple(items)
        return layers.plain(value)

    def label(self, name: str, call: str) -> Label:
        return Label(".".join(filter(None, [self.owners[-1], name])), call)

    def go_on(self) -> None:
        """A model that is still running has caught the error."""
        if self.graph.steps and self.graph.steps[-1].fault:
            self.graph.steps.pop()

    def _unrecorded(self, function: Callable[..., Any], *args: Any, **keywords: Any) -> Any:
        self._is_paused = True
        try:
            return function(*args, **keywords)
        finally:
            self._is_paused = False

    def layer(self, module: Any, *args: Any, **kw: Any) -> Any:
        """In place of a known layer's forward."""
        if getattr(module, "has_uninitialized_params", bool)():
            self._unrecorded(module.initialize_parameters, *args, **kw)
            module.__class__ = module.cls_to_become
        forward, found = partial(type(module).forward, module), layers.library_class(module)
        if self._is_paused or not found or not self._has_flowing([args, kw]):
            return forward(*args, **kw)
        (title, known), given, named = found, self.ours(args), self.ours(kw)
        settings = layers.settings(module, known, getattr(module, "weight", None))
        label = Label(self.owners[-1] or title[3:].lower(), shown_call(title, (), settings))

        def attribute(name: str) -> Any:
            """What only training rejects is no fault of the model's shapes."""
            if name == "add_bias_kv" or not hasattr(module, name):
                return settings.get(name, MISSING)
            return False if name == "training" else self.ours(getattr(module, name))

        def add() -> Any:
            if isinstance(known, Operator):
                return self._window(label, known, given, named, settings)
            bound = known.call_signature.given(title, given, named) | known.arguments(attribute)
            return known.operation.apply(self.graph, label, bound, args=settings)

        if (result := self._follow(add)) is None:
            return forward(*args, **kw)
        x, weight = _tensors([args, kw])[0], next(module.parameters(), None)
        if self.graph.steps[-1].kind in ("conv", "linear") and weight.dtype != x.dtype:  # type: ignore[union-attr]
            self.notes.append(
                f"{label.name} gets {x.dtype} and has weights of {weight.dtype}. "  # type: ignore[union-attr]
                "Unless autocast converts them, PyTorch raises an error."
            )
        if (first := next(tensors_in(result))).strides is None:
            with contextlib.suppress(Exception):
                first.strides = _strides(_tensors(self._unrecorded(forward, *args, **kw))[0])
        return self._made(result, (x if weight is None else weight).dtype)

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Keywords | None = None
    ) -> Any:
        name = _name_of(function)
        args, keywords = tree_map_only(torch.Tensor, self.copies.in_place_of, (args, kwargs or {}))
        if self._is_paused:
            return _shape_only(function, name, args, keywords)
        if function == torch.Tensor.data.__set__ and self._has_flowing(args[1]):
            self._flowing[id(args[0])] = args[0], self.ours(args[1])
            return self._run(function, "data", args, keywords)
        takes_only_size = name.startswith("new_") or name.endswith("_like")
        is_step = self._has_flowing([args, keywords]) and not takes_only_size
        if is_step and name not in _SAME_CELLS:
            return self._step(function, name, args, keywords)
        result = self._run(function, name, args, keywords)
        if is_step and isinstance(result, torch.Tensor) and result is not args[0]:
            self._flowing[id(result)] = (
                result,
                replace(self.ours(args[0]), strides=_strides(result)),
            )
        return result

    def _has_flowing(self, value: Any) -> bool:
        return any(id(each) in self._flowing for each in _tensors(value))

    def _run(self, function: Any, name: str, args: Any, keywords: Keywords) -> Any:
        try:
            return _shape_only(function, name, args, keywords)
        except Exception as error:
            if not any(each.is_meta for each in _tensors([args, keywords])):
                raise
            said = str(error).partition("\n")[0][:200].removesuffix(".")
            reason = f"PyTorch cannot work out {name} from shapes alone ({said})"
            inputs = [t for t in tensors_in(self.ours([args, keywords])) if t.source is not None]
            self.go_on()
            inputs = inputs or self.graph.latest()
            self.graph.unknown(self.label(name.strip("_"), f"{name}(…)"), inputs, reason)
            raise Lost from None

    def _step(self, function: Any, name: str, args: Any, keywords: Keywords) -> Any:
        is_method = getattr(function, "__qualname__", "").startswith(("Tensor", "getset"))
        is_functional = getattr(torch.nn.functional, name, None) is function or not hasattr(
            torch, name
        )
        place = "x" if is_method else "F" if is_functional else "torch"
        title, given = f"{place}.{name}", self.ours(args)
        named = {key: v for key, v in self.ours(keywords).items() if key != "out" or v is not None}
        shown = {key: value for key, value in named.items() if not key.startswith("_")}
        label = self.label(*shown_operation(title, given, shown))
        operator = None if is_method else OPERATORS.get(f"F.{name.removesuffix('_with_indices')}")
        operation = OPERATIONS.get(f"{_MODULES.get(place, place)}.{name}")
        dtype, count = _tensors([args, keywords])[0].dtype, len(self.graph.steps)
        if operator and (
            result := self._follow(partial(self._window, label, operator, given, named, {}))
        ):
            return self._made(result, dtype)
        followed = operation and self._follow(
            partial(self._declared, label, operation, given, named)
        )
        try:
            run = _shape_only if followed else self._run
            result = run(function, name, args, keywords)
        except Exception:
            if not followed:
                raise
            return self._made(followed, dtype)
        theirs = _tensors(args[0] if name == "__setitem__" else result)
        results = list(tensors_in(followed))
        if theirs and [each.shape for each in results] != [tuple(each.shape) for each in theirs]:
            self.go_on()
            del self.graph.steps[count if followed else len(self.graph.steps) :]
            made = tuple(Tensor(tuple(each.shape)) for each in theirs)
            results = self.graph.add(label, "other", [*tensors_in([given, named])], lambda _: made)
        for tensor, ours in zip(theirs, results, strict=False):
            ours.strides, ours.dtype = ours.strides or _strides(tensor), ""
            self._flowing[id(tensor)] = tensor, ours
        if isinstance(out := keywords.get("out"), torch.Tensor) and results:
            self._flowing[id(out)] = out, results[0]
            self.copies.remembered(out, result)
        return result

    def _follow(self, add: Callable[[], Any]) -> Any:
        """Our result, or None, and no step, where we cannot tell it."""
        self.go_on()
        count = len(self.graph.steps)
        try:
            result = add()
        except (Error, Fault, Unsupported):
            return None
        if fault := next((step.fault for step in self.graph.steps[count:]), None):
            raise Failed(fault.message)
        if any(each.shape is None for each in tensors_in(result)):
            del self.graph.steps[count:]
            return None
        return result

    def _declared(self, label: Label, operation: Operation, args: Any, keywords: Keywords) -> Any:
        return operation.apply(self.graph, label, operation.bind(label.name, list(args), keywords))

    def _window(
        self, label: Label, operator: Operator, args: Any, keywords: Keywords, settings: Keywords
    ) -> Any:
        given = binding.matched(operator, args, keywords, applied=not operator.functional)
        return windows.add(self.graph, label, *binding.bound(operator, settings | given))

    def _made(self, result: Any, dtype: Any) -> Any:
        """PyTorch's tensors for a result of ours."""
        if isinstance(result, tuple):
            return tuple(self._made(each, dtype) for each in result)
        if result is None:
            return None
        dtype = torch.int64 if result.dtype == "int64" else dtype
        tensor = torch.empty_strided(result.shape, result.steps, dtype=dtype, device="meta")
        result.dtype = ""
        self._flowing[id(tensor)] = tensor, result
        return tensor
