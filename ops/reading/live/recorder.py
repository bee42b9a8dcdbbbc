"""PyTorch's calls, turned into steps as a twin runs on tensors that are only shapes.

Our rules give each step its meaning and the words of its refusal, which PyTorch checks less
strictly without values. Wherever PyTorch gives a shape, that shape wins.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import torch
from torch.utils._pytree import tree_leaves, tree_map_only

from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import OPERATORS
from stridelens.ops.graph import binding
from stridelens.ops.graph.graph import Graph
from stridelens.ops.graph.rules import FUNCTIONS, LAYERS, Rule
from stridelens.ops.graph.shown import shown_call
from stridelens.ops.graph.steps import Label
from stridelens.ops.graph.tensors import CONTIGUOUS, Tensor, tensors_in
from stridelens.ops.operators.request import Operator

from . import layers
from .twins import Twins

Keywords = dict[str, Any]
_MOVES = ("to", "cpu", "cuda", "xpu", "npu", "pin_memory")
_SAME_CELLS = (
    *_MOVES,
    *("contiguous", "clone", "detach", "data", "requires_grad_", "type", "type_as"),
    *("float", "double", "half", "bfloat16", "long", "int", "bool"),
)
_SPECIAL_METHODS = {
    "__getitem__": "slice",
    **{f"__r{name}__": name for name in ("sub", "div", "pow", "matmul")},
    **dict.fromkeys(("__floordiv__", "__rfloordiv__"), "floor_divide"),
    **{"__eq__": "eq", "__and__": "logical_and", "__or__": "logical_or"},
}


class Lost(BaseException):
    """Shapes are not known from here. The model's own handlers must not catch this."""


class Refused(RuntimeError):
    """What the real layer would raise, for a model that catches it."""


def _name_of(function: Any) -> str:
    name = getattr(function, "__name__", "call")
    if name == "__get__":
        return str(getattr(function.__self__, "__name__", name))
    return _SPECIAL_METHODS.get(name, name)


def _tensors(value: Any) -> list[Any]:
    return [each for each in tree_leaves(value) if isinstance(each, torch.Tensor)]


def _shape_only(function: Callable[..., Any], name: str, args: Any, keywords: Keywords) -> Any:
    """One tensor without values leaves the others no use for theirs."""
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

    def __init__(self, twins: Twins) -> None:
        super().__init__()
        self.graph, self.twins = Graph(), twins
        self.owners = [""]
        self._flowing: dict[int, tuple[Any, Tensor]] = {}  # holding a tensor keeps its id unique

    def enter(self, shape: Sequence[int], dtype: Any) -> Any:
        x = torch.empty(shape, dtype=dtype, device="meta")
        self._flowing[id(x)] = x, self.graph.input(tuple(shape))
        return x

    def ours(self, value: Any) -> Any:
        """The same arguments or result, with our tensors in place of PyTorch's."""
        if isinstance(value, torch.Tensor):
            known = self._flowing.get(id(value))
            return known[1] if known else Tensor(tuple(value.shape), strides=None)
        if isinstance(value, dict):
            return {key: self.ours(each) for key, each in value.items()}
        if isinstance(value, tuple | list):
            items = list(map(self.ours, value))
            return items if isinstance(value, list) else tuple(items)
        return layers.plain(value)

    def label(self, name: str) -> Label:
        return Label(".".join(filter(None, [self.owners[-1], name])))

    def go_on(self) -> None:
        """A model that is still running has caught the refusal."""
        if self.graph.failure:
            self.graph.truncate(self.graph.failure.index)

    def layer(self, module: Any, title: str, known: Operator | Rule, *args: Any, **kw: Any) -> Any:
        """In place of a known layer's forward."""
        if not self._has_flowing([args, kw]):
            return type(module).forward(module, *args, **kw)
        label = Label(self.owners[-1] or title.removeprefix("nn.").lower())
        settings = layers.settings(module, known, getattr(module, "weight", None))
        result = self._follow(label, title, known, self.ours(args), self.ours(kw), settings)
        if result is None:
            return type(module).forward(module, *args, **kw)
        x, weight = _tensors([args, kw])[0], next(module.parameters(), None)
        multiplies = isinstance(known, Operator) or known is LAYERS["Linear"]
        if multiplies and weight is not None and weight.dtype != x.dtype:
            self.graph.note(
                f"{label.name} gets {x.dtype} and has weights of {weight.dtype}. "
                "Unless autocast converts them, PyTorch refuses that."
            )
        return self._made(result, (x if weight is None else weight).dtype)

    def __torch_function__(
        self, function: Any, types: Any, args: Any = (), kwargs: Keywords | None = None
    ) -> Any:
        name = _name_of(function)
        args, keywords = tree_map_only(torch.Tensor, self.twins.in_place_of, (args, kwargs or {}))
        if function == torch.Tensor.data.__set__ and self._has_flowing(args[1]):
            self._flowing[id(args[0])] = args[0], self.ours(args[1])
            return self._run(function, "data", args, keywords)
        takes_only_size = name.startswith("new_") or name.endswith("_like")
        is_step = self._has_flowing([args, keywords]) and not takes_only_size
        if is_step and name not in _SAME_CELLS:
            return self._step(function, name, args, keywords)
        result = self._run(function, name, args, keywords)
        if is_step and isinstance(result, torch.Tensor) and result is not args[0]:
            packed = CONTIGUOUS if result.is_contiguous() else None
            self._flowing[id(result)] = result, replace(self.ours(args[0]), strides=packed)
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
            latest = self.graph.latest()
            inputs = inputs or latest or [next(iter(self._flowing.values()))[1]]
            self.graph.opaque(self.label(name.strip("_")), f"{name}(…)", inputs, reason)
            raise Lost from None

    def _step(self, function: Any, name: str, args: Any, keywords: Keywords) -> Any:
        is_method = getattr(function, "__qualname__", "").startswith(("Tensor", "getset"))
        operator = None if is_method else OPERATORS.get(f"F.{name.removesuffix('_with_indices')}")
        rule = FUNCTIONS.get("__getitem__" if name == "slice" else name)
        known = operator or rule or FUNCTIONS.get(name.removesuffix("_"))
        is_functional = hasattr(torch.nn.functional, name)
        title = f"{'x' if is_method else 'F' if is_functional else 'torch'}.{name}"
        label, given, named = self.label(name.strip("_")), self.ours(args), self.ours(keywords)
        followed = known and self._follow(label, title, known, given, named, {})
        if followed and operator:
            return self._made(followed, _tensors([args, keywords])[0].dtype)
        try:
            result = (
                _shape_only(function, name, args, keywords)
                if followed
                else self._run(function, name, args, keywords)
            )
        except Exception:
            return self._made(followed, _tensors([args, keywords])[0].dtype)
        theirs = _tensors(args[0] if name == "__setitem__" else result)
        results = list(tensors_in(followed))
        if [each.shape for each in results] != [tuple(each.shape) for each in theirs]:
            if followed:
                self.graph.truncate(len(self.graph.steps) - 1)
            results = self._unruled(label, title, given, named, theirs)
        for tensor, ours in zip(theirs, results, strict=True):
            self._flowing[id(tensor)] = tensor, ours
        if isinstance(out := keywords.get("out"), torch.Tensor) and results:
            self._flowing[id(out)] = out, results[0]
            self.twins.remembered(out, result)
        return result

    def _unruled(
        self, label: Label, title: str, args: Any, keywords: Keywords, theirs: list[Any]
    ) -> list[Tensor]:
        if not theirs:
            return []
        self.go_on()
        call, inputs = _shown(title, args, keywords), list(tensors_in([args, keywords]))
        first = self.graph.opaque(label, call, inputs, "", tuple(theirs[0].shape))
        return [replace(first, shape=tuple(each.shape)) for each in theirs]

    def _follow(
        self,
        label: Label,
        title: str,
        known: Operator | Rule,
        args: Any,
        keywords: Keywords,
        settings: Keywords,
    ) -> Any:
        """Our result, or None, and no step, where we cannot tell it."""
        self.go_on()
        count = len(self.graph.steps)
        if isinstance(known, Rule):
            call = _shown(title, () if title.startswith("nn.") else args, settings or keywords)
            result = self.graph.apply(label, known, args, settings | keywords, call)
        else:
            result = self._window(label, known, args, keywords, settings)
        if failure := self.graph.failure:
            raise Refused(failure.fault.words if failure.fault else "")
        if result is None or any(each.shape is None for each in tensors_in(result)):
            self.graph.truncate(count)
            return None
        return result

    def _window(
        self, label: Label, operator: Operator, args: Any, keywords: Keywords, settings: Keywords
    ) -> Any:
        try:
            given = binding.matched(operator, args, keywords, applied=not operator.functional)
            call, tensors = binding.bound(operator, settings | given)
        except Error:
            return None
        others = map(tensors.get, ("weight", "bias", "indices"))
        return self.graph.window(label, call, tensors["input"], *others)

    def _made(self, result: Any, dtype: Any) -> Any:
        """PyTorch's tensors for a result of ours."""
        if isinstance(result, tuple):
            return tuple(self._made(each, dtype) for each in result)
        if result is None:
            return None
        dtype = torch.int64 if result.dtype == "int64" else dtype
        tensor = torch.empty(result.shape, dtype=dtype, device="meta")
        self._flowing[id(tensor)] = tensor, result
        return tensor


def _shown(title: str, args: Any, keywords: Keywords) -> str:
    given = {key: value for key, value in keywords.items() if not key.startswith("_")}
    return shown_call(title, args[1:] if title.startswith("x.") else args, given)
