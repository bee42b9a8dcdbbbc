"""What a script does to tensors: functions, methods, attributes and operators."""

import ast
import math
from dataclasses import replace
from typing import Any

from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.graph.rules import FUNCTIONS, KERAS_FUNCTIONS, Rule
from stridelens.ops.graph.shown import shown, shown_call
from stridelens.ops.graph.steps import Fault, Unclear
from stridelens.ops.graph.tensors import CONTIGUOUS, Tensor, Unknown, tensors_in

from . import makers, paths, plain
from .run import Run
from .values import Keywords, Method

_OPERATORS: dict[type[ast.AST], tuple[str, str]] = {
    ast.Add: ("add", "+"), ast.Sub: ("sub", "-"), ast.Mult: ("mul", "*"), ast.Div: ("div", "/"),
    ast.FloorDiv: ("floor_divide", "//"), ast.Mod: ("remainder", "%"), ast.Pow: ("pow", "**"),
    ast.MatMult: ("matmul", "@"), ast.BitAnd: ("logical_and", "&"), ast.BitOr: ("logical_or", "|"),
    ast.Eq: ("eq", "=="), ast.NotEq: ("ne", "!="), ast.Lt: ("lt", "<"), ast.LtE: ("le", "<="),
    ast.Gt: ("gt", ">"), ast.GtE: ("ge", ">="),
}  # fmt: skip
_CONVERSIONS = ("to", "type", "astype", "type_as")
_UNCHANGED = (
    *("cuda", "cpu", "npu", "clone", "detach", "requires_grad", "numpy", "pin_memory", "copy"),
    *("normal", "uniform", "fill", "zero", "random", "contiguous"),
)
# The methods that NumPy's and Keras's tensors share with PyTorch's.
_SHARED = ("reshape", "squeeze", "__getitem__", "mean", "sum", *(n for n, _ in _OPERATORS.values()))


def is_tensor_method(name: str) -> bool:
    return name in FUNCTIONS or name in (*_CONVERSIONS, *_UNCHANGED) or bool(known_dtype(name))


def _live(args: Any) -> list[Tensor]:
    return [each for each in tensors_in(args) if each.source is not None]


def unknown_result(args: list[Any]) -> Unknown:
    """What a tensor function gives for values that are not known to be tensors."""
    flat = (
        item for each in args for item in (each[:8] if isinstance(each, tuple | list) else [each])
    )
    return Unknown(root=next((each.root for each in flat if isinstance(each, Unknown)), ""))


def apply(run: Run, name: str, rule: Rule, args: list[Any], keywords: Keywords, call: str) -> Any:
    tensors = list(tensors_in([args, keywords]))
    if not tensors or (args and isinstance(args[0], Unknown) and not _live(tensors)):
        return unknown_result(args)
    result = run.graph.apply(run.label(name, rule.names), rule, args, keywords, call)
    if isinstance(out := keywords.get("out"), Tensor) and isinstance(result, Tensor):
        out.shape, out.strides, out.source = result.shape, None, result.source
    run.spend(len(result) * 4 if isinstance(result, tuple) else 0)
    return result


def unfollowed(run: Run, name: str, args: list[Any], keywords: Keywords, call: str) -> Any:
    """A call with no rule. It is a step only if the model's tensors flow through it."""
    is_statement = isinstance(run.statement, ast.Expr) and run.statement.value is run.node
    if not (live := _live([args, keywords])) or is_statement:
        return Unknown(site=run.site())
    return run.graph.opaque(run.label(name), call, live, f"{name} is not a function known here")


def function(run: Run, path: str, args: list[Any], keywords: Keywords) -> Any:
    """A PyTorch or Keras function that has a rule, or None."""
    library, name = paths.split(path)
    keras = library == "keras" or (library == "bare" and run.is_keras)
    if added := paths.add_on_rule(path):
        return apply(run, name, added, args, keywords, shown_call(name, args, keywords))
    if path.endswith(("linalg.norm", "linalg.vector_norm")) and library == "torch":
        name = "vector_norm"
    if library == "numpy" and name in ("expand_dims", "transpose", "reshape", "squeeze"):
        keras = True
    elif library not in ("torch", "keras", "bare") or ".fft." in path:
        return None
    if (rule := (KERAS_FUNCTIONS if keras else FUNCTIONS).get(name)) is None:
        return None
    shown = path.replace("torch.nn.functional.", "F.")
    result = apply(run, name, rule, args, keywords, shown_call(shown, args, keywords))
    return _with_product(name, args, result)


def _with_product(name: str, args: list[Any], result: Any) -> Any:
    """Scripts count features with `torch.prod(torch.tensor(x.shape))`."""
    sizes = args[0].values if len(args) == 1 and isinstance(args[0], Tensor) else None
    if name == "prod" and isinstance(result, Tensor) and (shape := makers.sizes(sizes)):
        result.values = math.prod(shape)
    return result


def _on_known_cells(run: Run, op: ast.operator, left: Any, right: Any) -> Tensor | None:
    """Older models work out a pad as `torch.tensor([difference]) // 2`."""
    tensors = list(tensors_in([left, right], 1))
    if any(each.source is not None or each.shape not in ((), (1,)) for each in tensors):
        return None
    numbers = [each.number if isinstance(each, Tensor) else each for each in (left, right)]
    if not all(isinstance(each, int) for each in numbers) or isinstance(op, ast.MatMult):
        return None
    result = plain.arithmetic(run, op, *numbers)
    listed = any(each.shape for each in tensors)
    return Tensor((1,) if listed else (), values=[result] if listed else result)


def operate(run: Run, op: ast.AST, left: Any, right: Any, in_place: bool = False) -> Any:
    run.weigh([left, right], {})
    if type(op) not in _OPERATORS:
        return unfollowed(run, "operator", [left, right], {}, "x ? y")
    name, sign = _OPERATORS[type(op)]
    if isinstance(op, ast.operator) and (known := _on_known_cells(run, op, left, right)):
        return known
    foreign = any(each.foreign for each in tensors_in([left, right]))
    if in_place and isinstance(left, Tensor) and not foreign and f"{name}_" in FUNCTIONS:
        rule, sign = FUNCTIONS[f"{name}_"], f"{sign}="
    else:
        rule = KERAS_FUNCTIONS["add"] if foreign and name != "matmul" else FUNCTIONS[name]
    second = "y" if isinstance(left, Tensor) and isinstance(right, Tensor) else shown(right)
    call = f"{shown(left)} {sign} {second}"
    return run.graph.apply(run.label(name, rule.names), rule, [left, right], {}, call)


def subscript(run: Run, x: Tensor, index: Any) -> Any:
    run.weigh([index], {})
    parts = index if isinstance(index, tuple) else (index,)
    if isinstance(x.values, tuple | list) and isinstance(index, int):
        return makers.make(run, "torch.tensor", [plain.subscript(run, x.values, index)], {})
    call = f"x[{', '.join(map(shown, parts[:16]))}]"
    return apply(run, "slice", FUNCTIONS["__getitem__"], [x, index], {}, call)


def set_item(run: Run, x: Tensor, index: Any, value: Any) -> None:
    """It is a step only if the value does not fit."""
    x.values = None
    if not isinstance(value, Tensor):
        return
    run.weigh([index], {})
    try:
        if all(each.shape is not None for each in tensors_in([x, value, index])):
            FUNCTIONS["__setitem__"].run([x, index, value], {})
    except Fault as fault:
        run.graph.fail(run.label("assign"), "x[…] = y", [value], fault)
    except Unclear:
        pass
    x.source = value.source if x.source is None else x.source


def attribute(run: Run, x: Tensor, name: str) -> Any:
    if name in ("data", "real", "imag") or (x.shape is None and name in ("values", "indices")):
        return x
    if name == "dtype":
        return paths.outside(f"torch.{x.dtype}") if x.dtype else Unknown("dtype")
    if name in ("device", "is_cuda", "requires_grad", "grad"):
        return Unknown(name)
    if x.shape is None and name in ("shape", "ndim", "T", "mT"):
        return replace(x) if name in ("T", "mT") else Unknown()
    if name in ("shape", "ndim"):
        return x.shape if name == "shape" else len(x.sizes)
    if name == "T":
        order = list(reversed(range(len(x.sizes))))
        return apply(run, name, FUNCTIONS["permute"], [x, order], {}, "x.T")
    if name == "mT":
        return apply(run, name, FUNCTIONS["transpose"], [x, -2, -1], {}, "x.mT")
    return Method(x, name)


def new_dtype(name: str, args: list[Any], keywords: Keywords) -> str | None:
    """The dtype after a method such as `half` or `to`: None if it is kept, empty if not known."""
    if name not in _CONVERSIONS:
        return known_dtype(name) if name.islower() else None
    given = [*args, *([keywords["dtype"]] if "dtype" in keywords else [])]
    if like := next(tensors_in(given), None):
        return like.dtype
    names = (each.name for each in given if isinstance(each, Unknown))
    unknown = name != "to" or "dtype" in keywords or any("type" in each for each in names)
    return paths.dtype_among(*given) or ("" if unknown else None)


def _measure(run: Run, x: Tensor, name: str, args: list[Any], keywords: Keywords) -> Any:
    if x.shape is None:
        return Unknown()
    if name in ("numel", "nelement"):
        return plain.bounded(math.prod(x.shape))
    if name in ("dim", "ndimension"):
        return len(x.shape)
    if (dim := args[0] if args else keywords.get("dim")) is None:
        return x.shape
    if isinstance(dim, int) and not -(rank := len(x.shape)) <= dim < rank:
        words = f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], "
        return run.fail(f"{words}but got {dim})", "IndexError")
    return plain.subscript(run, x.shape, dim)


def _result(run: Run, x: Tensor, name: str, args: list[Any], keywords: Keywords) -> Any:
    base = name.removesuffix("_")
    if base in ("size", "dim", "ndimension", "numel", "nelement", "get_shape"):
        return _measure(run, x, base, args, keywords)
    if base in ("item", "tolist"):
        known = x.number if base == "item" else x.values
        return Unknown() if known is None else known
    if base.startswith("new_") or base == "new":
        maker = {"new": "zeros"}.get(base, base[4:])
        made = makers.make(run, f"torch.{maker}", args, keywords)
        return replace(made, dtype=x.dtype) if isinstance(made, Tensor) else made
    if (dtype := new_dtype(base, args, keywords)) is not None:
        return replace(x, dtype=dtype, strides=None if x.strides else x.strides)
    if "memory_format" in keywords or base in ("clone", "copy"):
        return replace(x, strides=None if x.strides or keywords else x.strides)
    if base in _UNCHANGED or base == "to":
        return replace(x, strides=CONTIGUOUS if base == "contiguous" else x.strides)
    call = shown_call(f"x.{name}", args, keywords)
    rule = FUNCTIONS.get(name) or FUNCTIONS.get(base)
    if x.foreign and base == "transpose":
        rule, args = KERAS_FUNCTIONS[base], args if len(args) < 2 else [args]
    elif rule is None or (x.foreign and base not in _SHARED):
        return unfollowed(run, name, [x, *args], keywords, call)
    return _with_product(base, [x, *args], apply(run, base, rule, [x, *args], keywords, call))


def method(run: Run, x: Tensor, name: str, args: list[Any], keywords: Keywords) -> Any:
    run.weigh(args, keywords)
    result = _result(run, x, name, args, keywords)
    if not name.endswith("_") or name.startswith("_"):
        return result
    changed = result if isinstance(result, Tensor) else Tensor(source=x.source)
    x.shape = changed.shape if changed.shape == x.shape or not run.branches else None
    x.strides, x.source, x.values = changed.strides, changed.source, None
    return x


def items(x: Tensor) -> list[Any] | None:
    if isinstance(x.values, tuple | list):
        return list(x.values)
    if not x.shape or x.shape[0] > 4096:
        return None
    return [Tensor(x.shape[1:], x.dtype, None, x.source) for _ in range(x.shape[0])]
