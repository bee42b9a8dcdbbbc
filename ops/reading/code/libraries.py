"""A call of something from outside the text, by its dotted name."""

import ast
import re
from typing import Any

from stridelens.ops.graph.shown import shown_call
from stridelens.ops.graph.tensors import INPUT, Tensor, Unknown

from . import applying, makers, modules, paths, plain, python, tensor_calls, windows
from .run import Run
from .values import MISSING, Keywords

# These give back the module that they wrap, as far as shapes go.
_WRAPPING = (
    *("weight_norm", "spectral_norm", "orthogonal", "register_parametrization", "DataParallel"),
    *("DistributedDataParallel", "compile", "script", "convert_sync_batchnorm"),
)
_ONNX_HELPERS = ("make_node", "make_opsetid", "make_tensor_value_info")
_LAYER_NAME = re.compile(r"\b(nn|layers)\.[A-Z]\w*$")
_ON_TENSORS_TOO = ("abs", "pow", "round", "repeat", "reduce")
_CALLING = ("checkpoint", "data_parallel")
_NUMPY_SCALARS = (
    "prod",
    "ceil",
    "floor",
    "sqrt",
    "log2",
    "log",
    "round",
    "abs",
    "min",
    "max",
    "sum",
)


def _keras_input(run: Run, args: list[Any], keywords: Keywords) -> Tensor:
    settings = dict(zip(("shape", "batch_size", "dtype"), args, strict=False)) | keywords
    shape, dtype = applying.keras_shape(settings), paths.dtype_among(settings.get("dtype"))
    if run.input is None and run.follows_script and not run.building:
        return run.new_input(shape, dtype)
    return Tensor(shape, dtype, source=INPUT if run.follows_script else None, foreign=True)


def _onnx_helper(run: Run, name: str, args: list[Any], keywords: Keywords) -> Any:
    if name == "make_node":
        run.onnx_nodes.append((run.site(), run.frame.scope, args, keywords))
    elif name == "make_opsetid" and len(args) == 2 and isinstance(args[0], str):
        run.opset = args[1] if args[0] in ("", "ai.onnx") else run.opset
    elif name == "make_tensor_value_info" and len(args) == 3 and isinstance(args[0], str):
        run.globals.names[args[0]] = Tensor(makers.sizes(args[2]), paths.dtype_among(args[1]))
        return run.globals.names[args[0]]
    return Unknown()


def _torch_helper(run: Run, path: str, name: str, args: list[Any], keywords: Keywords) -> Any:
    first = args[0] if args else MISSING
    if name in _WRAPPING and modules.is_layer(first):
        return first
    if name in _CALLING and args:
        return run.call(first, args[1:2] if name == "data_parallel" else args[1:], {})
    if ".init." in path:
        return Unknown() if first is MISSING else first
    if name in ("is_scripting", "is_tracing"):
        return False
    if name == "Size":
        return python.call(run, "tuple", args, keywords)
    if name == "is_tensor" and not isinstance(first, Unknown):
        return isinstance(first, Tensor)
    if name in ("_single", "_pair", "_triple", "to_2tuple") and len(args) == 1:
        count = {"_single": 1, "_triple": 3}.get(name, 2)
        return (first,) * count if isinstance(first, int) else python.call(run, "tuple", args, {})
    if name == "_assert" and python.truth(run, first) is False:
        return run.fail(args[1] if isinstance(args[-1], str) else "", "AssertionError")
    if name == "_ovewrite_named_param" and isinstance(first, dict) and len(args) == 3:
        return run.call(run.attribute(first, "setdefault"), args[1:], {})  # torchvision's spelling
    return MISSING


def _known(run: Run, path: str, args: list[Any], keywords: Keywords) -> Any:
    library, name = paths.split(path)
    has_tensors = any(isinstance(each, Tensor) and each.values is None for each in args[:1])
    if name == "add" and path.startswith("operator") and len(args) == 2:
        operate = (
            tensor_calls.operate
            if any(isinstance(each, Tensor) for each in args)
            else plain.arithmetic
        )
        return operate(run, ast.Add(), *args)
    if name in python.FUNCTIONS and not (has_tensors and name in _ON_TENSORS_TOO):
        if library in ("bare", "python") or path == "tqdm.tqdm":
            return python.call(run, name, args, keywords)
        if library == "numpy" and name in _NUMPY_SCALARS and not has_tensors:
            return python.call(run, name, args, keywords)
    run.weigh(args, keywords)
    run.spend(12)
    if name.startswith("LazyConv") and args and args[0] == 0 and "kernel_size" in keywords:
        args = args[1:]  # print() shows the input channels, which it does not know yet
    if paths.operators(path):
        operator = windows.likeliest(run, path, args, keywords)
        if operator.functional:
            return windows.apply_function(run, operator, args, keywords)
    if modules.is_library_class(run, path):
        if library == "torch" and args and isinstance(x := args[0], Tensor) and run.applying:
            reason = f"{name}(x) builds a layer and does not apply one; write {name}(…)(x)"
            return run.graph.opaque(run.label(name), f"nn.{name}(x)", [x], reason)
        return modules.build(run, path, args, keywords)
    if name == "Input":
        return _keras_input(run, args, keywords)
    if name == "set_image_data_format" and args and isinstance(args[0], str):
        run.data_format = args[0] if args[0] == "channels_first" else None
        return None
    if name in makers.NAMES:
        return makers.make(run, path, args, keywords)
    if name in _ONNX_HELPERS:
        return _onnx_helper(run, name, args, keywords)
    if name in ("shape", "int_shape") and args and isinstance(args[0], Tensor):
        return run.attribute(args[0], "shape")
    if (result := tensor_calls.function(run, path, args, keywords)) is not None:
        return result
    return _torch_helper(run, path, name, args, keywords)


def call(run: Run, callee: Unknown, args: list[Any], keywords: Keywords) -> Any:
    if not callee.path:
        run.weigh(args, keywords)
        if callee.site is not None:
            return applying.unknown_layer(run, callee, args, keywords)
        name = callee.name or "call"
    elif (result := _known(run, callee.path, args, keywords)) is not MISSING:
        return result
    else:
        name = callee.path
        if len(run.other_calls) < 100 or name.endswith("autocast"):
            run.other_calls.append("autocast" if name.endswith("autocast") else name)
        if name.endswith("shuffle"):
            for each in args:
                run.spoil(each)
        if paths.split(name)[1].lower().endswith("loss"):
            return Unknown()
    shown = shown_call(name[-60:], args, keywords)
    result = tensor_calls.unfollowed(run, paths.split(name)[1], args, keywords, shown)
    if isinstance(result, Unknown) and _LAYER_NAME.search(name):
        run.unknown_layers.append(result)
    return result
