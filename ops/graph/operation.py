"""An operation that is no window: a function of shapes, with its framework's own signature.

It returns new tensors, or raises `Fault` where the framework would, or `Unsupported` where the
result cannot be told. Its annotations are from `arguments.py`, and check what it is given.
"""

import inspect
import typing
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.interpreter.objects import HOST_ERRORS
from stridelens.ops.interpreter.signature import Signature
from stridelens.ops.interpreter.values import MORE, Fault, Keywords, Unknown, Unsupported
from stridelens.ops.symbolic import sizes as symbolic

from .arguments import CONVERTERS, LOOSE, Dtype, Spread, covered
from .costs import CostItem, CostItems
from .graph import Graph
from .steps import Kind, Label, Step
from .tensors import Tensor, tensors_in

_PARAMETERS = ("weight", "bias", "running_mean", "running_var", "out")
# PyTorch's compiled functions take NumPy's names too.
_NUMPY_NAMES = {
    "axis": "dim", "keepdims": "keepdim", "x": "input", "a": "input", "x1": "input", "x2": "other",
}  # fmt: skip


def _converter(annotation: Any) -> Callable[[Any], Any]:
    if annotation in CONVERTERS:
        return CONVERTERS[annotation]
    if typing.get_origin(annotation) is typing.Annotated:
        base, convert, *_ = typing.get_args(annotation)
        return _converter(base) if convert is LOOSE else typing.cast(Callable[[Any], Any], convert)
    convert = _converter(typing.get_args(annotation)[0])  # of `X | None`
    return lambda value: None if value is None else convert(value)


@dataclass(frozen=True, eq=False)
class Operation:
    """`also` are the further parameters, which no shape depends on, as Python writes them.
    `unfollowed` are keywords that it has, and that make its result unknown.

    One that is not `listed`, such as a cast, leaves no step. One that works `in_place` must give
    its first argument's shape. Another `library` than PyTorch has messages of its own, and `raises`
    its own exception for a shape error. One that `converts` takes any library's tensors.
    """

    function: Callable[..., Any]
    kind: Kind = "other"
    also: str = ""
    unfollowed: str = ""
    library: str = "torch"
    raises: str = "ValueError"
    listed: bool = True
    is_compiled: bool = False
    is_method: bool = False
    in_place: bool = False
    converts: bool = False

    @cached_property
    def parameters(self) -> dict[str, inspect.Parameter]:
        return dict(inspect.signature(self.function).parameters)

    @cached_property
    def _converters(self) -> dict[str, Callable[[Any], Any]]:
        return {name: _converter(each.annotation) for name, each in self.parameters.items()}

    @cached_property
    def loose(self) -> tuple[str, ...]:
        """The parameters whose values need not be known."""
        own = self.parameters.values()
        return tuple(each.name for each in own if LOOSE in typing.get_args(each.annotation))

    @cached_property
    def _takes_a_dtype(self) -> bool:
        return "dtype" in self.parameters and self.parameters["dtype"].annotation == Dtype | None

    @cached_property
    def signature(self) -> Signature:
        more, own = Signature.parse(self.also), self.parameters.values()
        names = {kind: tuple(p.name for p in own if p.kind.name == kind) for kind in _KINDS}
        takes_out = self.is_compiled and not self.is_method
        rare = dict.fromkeys([*self.unfollowed.split(), *["out"] * takes_out])
        return Signature(
            (*names["POSITIONAL_OR_KEYWORD"], *more.positional),
            (*names["KEYWORD_ONLY"], *more.keyword_only, *rare),
            {**rare, **more.defaults} | {p.name: None for p in own if p.default is not p.empty},
            "".join(names["VAR_POSITIONAL"]),
            "".join(names["VAR_KEYWORD"]) or more.double_star,
        )

    @cached_property
    def takes_tensor_first(self) -> bool:
        return self.signature.positional[:1] not in (("size",), ("start",), ("n",), ("low",), ())

    def bind(self, title: str, args: list[Any], keywords: Keywords) -> Keywords:
        """The arguments that were given, by name."""
        names = self.signature.positional
        if MORE in keywords:
            raise Unsupported("the arguments after * or ** are not known")
        if name := next((n for n in self.unfollowed.split() if keywords.get(n) is not None), None):
            raise Unsupported(f"its argument {name} cannot be traced")
        last = self.parameters.get(names[-1]) if names else None
        if last and last.annotation == Spread and len(names) == 1 + self.is_method:
            head, rest = args[: len(names) - 1], args[len(names) - 1 :]
            args = [*head, tuple(rest)] if rest and not isinstance(rest[0], tuple | list) else args
        if self.is_compiled and keywords.keys() & _NUMPY_NAMES.keys() - set(names):
            known = {old: new for old, new in _NUMPY_NAMES.items() if new in self.signature.names}
            keywords = {known.get(name, name): value for name, value in keywords.items()}
        try:
            return self.signature.given(title, args, keywords)
        except Fault:
            # Functions that only make an array are declared without their rarer arguments.
            if self.library == "torch" or self.listed:
                raise
            raise Unsupported("it has an argument that cannot be traced") from None

    def run(self, given: Keywords) -> Any:
        """The result on these arguments, whose tensors all have a shape."""
        if isinstance(given.get("dtype"), Unknown) and self._takes_a_dtype:
            made = self.run({name: value for name, value in given.items() if name != "dtype"})
            return replace(made, dtype="", values=None)
        args, keywords = list[Any](), dict[str, Any]()
        try:
            for name, parameter in self.parameters.items():
                value = self._converters[name](given[name]) if name in given else parameter.default
                if parameter.kind is parameter.VAR_POSITIONAL:
                    args += value
                elif parameter.kind is parameter.VAR_KEYWORD:
                    keywords |= value
                elif parameter.kind is parameter.KEYWORD_ONLY:
                    keywords[name] = value
                else:
                    args.append(value)
            result = self.function(*args, **keywords)
        except Fault as fault:
            if self.library != "torch" and fault.raises in ("RuntimeError", "IndexError"):
                fault.cause, fault.message = fault.cause or "Its arguments do not fit its input", ""
                fault.raises = self.raises
            raise
        except Error:
            raise
        except (*HOST_ERRORS, AssertionError):
            raise Unsupported from None
        if (out := given.get("out")) is not None:
            dtypes = {getattr(each, "dtype", "?") for each in (out, result)} - {""}
            is_apart = sum(each is out for each in tensors_in(given)) == 1 and not out.base
            covered(
                len(dtypes) < 2
                and is_apart
                and isinstance(result, Tensor)
                and out.shape in ((0,), result.shape)
            )
        return _written(args[0], result) if self.writes(given) else result

    def writes(self, given: Keywords) -> bool:
        return self.in_place or given.get("inplace") is True

    def apply(
        self, graph: Graph, label: Label, given: Keywords, costs: CostItems = (), **fields: Any
    ) -> Any:
        """Add it as a step. A parameter counts as an input only if the model computes it.

        `costs` are the weights of its layer that are not among its arguments.
        """
        inputs = []
        for name, value in given.items():
            for tensor in tensors_in(value):
                if tensor.source is not None or name not in _PARAMETERS:
                    inputs.append(tensor)
                else:
                    costs += tensor.costs

        def compute(step: Step) -> Any:
            return self.run(given)

        fields = {"keep": None if self.listed else False, "args": given} | fields
        name = self.function.__name__.strip("_")
        result = graph.add(label, self.kind, inputs, compute, operation=name, costs=costs, **fields)
        if self.in_place and inputs and isinstance(result, Tensor) and result.costs:
            # The caller goes on with the tensor that was written to, or with its base.
            for written in filter(None, (inputs[0], inputs[0].base)):
                if not written.is_parameter and written.costs != result.costs:
                    written.costs = (CostItem(earlier=written.costs + result.costs),)
        return result


_KINDS = ("POSITIONAL_OR_KEYWORD", "KEYWORD_ONLY", "VAR_POSITIONAL", "VAR_KEYWORD")


def _written(target: Tensor, result: Tensor) -> Tensor:
    if result.base:  # it only rearranges, as unsqueeze_ does
        return result
    if result.rank != target.rank or not all(map(symbolic.must_equal, result.sizes, target.sizes)):
        raise Fault(
            f"output with shape {list(target.sizes)} "
            f"doesn't match the broadcast shape {list(result.sizes)}",
            f"The result {result.shape} does not fit in place of {target.shape}",
        )
    overlaps = any(not step and n > 1 for n, step in zip(target.sizes, target.steps, strict=True))
    if overlaps or ("float" in result.dtype and target.dtype and "float" not in target.dtype):
        raise Unsupported("writing its result in place may not be allowed")
    result.dtype, result.strides = target.dtype, target.strides
    result.allocates = target.source is None and not target.is_parameter
    return result
