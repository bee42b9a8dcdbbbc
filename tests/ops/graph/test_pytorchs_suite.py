"""PyTorch's own sample and error inputs, traced as text and judged by running that text."""

import contextlib
import inspect
import itertools
import re
import warnings
from collections import Counter
from functools import cache, reduce

import pytest

import stridelens
from stridelens.ops.libraries import names
from stridelens.ops.libraries.declare import LAYERS, OPERATIONS
from tests.support import networks

pytestmark = pytest.mark.framework
MOST_SAMPLES = 60
MODEL = "class Net(nn.Module):\n{}    def forward(self, x):\n        return {}\n\nmodel = Net()\n"
LAYER = "    def __init__(self):\n        super().__init__()\n        self.m = {}\n\n"


class Unwritable(Exception):
    pass


def written(value):
    """Text that makes an equal value; for a tensor, one of its shape, dtype and layout."""
    import torch

    if isinstance(value, torch.Tensor):
        if value.layout is not torch.strided or value.is_complex() or value.device.type != "cpu":
            raise Unwritable
        if not value.is_floating_point() and 0 < value.numel() <= 600:
            return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
        order = sorted(range(value.dim()), key=lambda dim: -value.stride(dim))
        made = f"torch.ones({[value.size(dim) for dim in order]}, dtype={value.dtype})"
        back = [order.index(dim) for dim in range(value.dim())]
        return made if order == sorted(order) else f"{made}.permute({back})"
    if isinstance(value, tuple | list):
        items = "".join(f"{written(each)}, " for each in value)
        return f"[{items}]" if isinstance(value, list) else f"({items})"
    if isinstance(value, float):
        return f"float('{value}')"
    if isinstance(value, slice):
        return f"slice({written(value.start)}, {written(value.stop)}, {written(value.step)})"
    if value is ... or isinstance(value, int | str | torch.dtype | torch.memory_format | None):
        return repr(value)
    raise Unwritable


def arguments(args, keywords):
    named = (f"{name}={written(value)}" for name, value in keywords.items())
    return ", ".join([*map(written, args), *named])


def judged(text):
    """One of right, unknown and wrong, and what each side gave."""
    import torch

    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            result = networks.namespace(text)["model"].eval()(torch.ones(1))
        is_tensors = isinstance(result, torch.Tensor) or isinstance(result[0], torch.Tensor)
        real = networks.first_shape(result) if is_tensors else None
    except Exception as error:
        real = error
    try:
        found = stridelens.trace(text, (1,))
    except stridelens.Error as error:
        return "unknown", real, error
    if found.verdict == "unknown":
        return "unknown", real, found.summary
    same = bool(found.failure) if isinstance(real, Exception) else found.output_shape == real
    return "right" if same else "wrong", real, found.summary


def limited(make):
    """Some generators stop on the way, as they expect a GPU or a test case."""
    found = []
    with warnings.catch_warnings(), contextlib.suppress(Exception):
        warnings.simplefilter("ignore")
        found += itertools.islice(make(), MOST_SAMPLES)
    return found


def is_declared(path):
    return not isinstance(names.resolved(path), str)


def calls_of(op):
    import torch

    samples = [
        *limited(lambda: op.sample_inputs("cpu", torch.float32)),
        *limited(lambda: op.sample_inputs("cpu", torch.int64))[:6],
        *(each.sample_input for each in limited(lambda: op.error_inputs("cpu"))),
    ]
    for sample in samples:
        try:
            first, rest = written(sample.input), arguments(sample.args, sample.kwargs)
        except Unwritable:
            continue
        if is_declared(f"torch.{op.name}"):
            yield MODEL.format("", f"torch.{op.name}({first}, {rest})")
        if first.startswith("torch.") and is_declared(f"torch.Tensor.{op.name}"):
            yield MODEL.format("", f"{first}.{op.name}({rest})")


def uses_of(info):
    import torch

    options = {"device": "cpu", "dtype": torch.float32, "requires_grad": False, "training": False}
    errors = limited(lambda: info.module_error_inputs_func(info, **options))
    samples = limited(lambda: info.module_inputs_func(info, **options))
    for sample in [*samples, *(each.module_error_input for each in errors)]:
        built, given = sample.constructor_input, sample.forward_input
        try:
            layer = f"nn.{info.module_cls.__name__}({arguments(built.args, built.kwargs)})"
            call = arguments(given.args, given.kwargs) if given else "x"
        except Unwritable:
            continue
        yield MODEL.format(LAYER.format(layer), f"self.m({call})")


@cache
def suites():
    from torch.testing._internal.common_methods_invocations import op_db
    from torch.testing._internal.common_modules import module_db

    modules = [each for each in module_db if is_declared(f"torch.nn.{each.module_cls.__name__}")]
    return {"op_db": (op_db, calls_of), "module_db": (modules, uses_of)}


def outcomes(suite):
    import torch

    entries, texts = suites()[suite]
    torch.manual_seed(0)
    for entry in entries:
        for text in dict.fromkeys(texts(entry)):
            yield entry.name, text, *judged(text)


@pytest.mark.parametrize(("suite", "least"), [("op_db", 4500), ("module_db", 600)])
def test_no_answer_is_wrong(suite, least):
    found = list(outcomes(suite))
    wrong = [each for each in found if each[2] == "wrong"]
    assert not wrong, f"{len(wrong)} are wrong, such as {wrong[:3]}"
    assert Counter(each[2] for each in found)["right"] >= least


def real_parameters(path):
    """Those of a function written in Python, or else of all overloads of a compiled one."""
    import torch

    function = reduce(getattr, path.split(".")[1:], torch)
    if inspect.isfunction(function):
        return {
            n for n, p in inspect.signature(function).parameters.items() if "VAR" not in p.kind.name
        }
    name = ("linalg_" if ".linalg." in path else "") + function.__name__
    overloads = getattr(torch.ops.aten, name, None)
    schemas = (
        [getattr(overloads, each)._schema for each in overloads.overloads()] if overloads else []
    )
    on_tensors = (each for each in schemas if any("Tensor" in str(r.type) for r in each.returns))
    return {arg.name for each in on_tensors for arg in each.arguments if not arg.is_out}


def test_no_real_keyword_is_called_wrong():
    paths = [p for p in OPERATIONS if re.fullmatch(r"torch\.(?!.*(__|npu|tensor$))[\w.]+", p)]
    missing = {
        path: real_parameters(path) - {"self", *OPERATIONS[path].signature.names}
        for path in paths
        if not OPERATIONS[path].signature.double_star
    }
    assert len(missing) > 400
    assert not {path: names for path, names in missing.items() if names}


def test_every_layer_has_its_real_signature():
    import torch

    layers = {
        path: layer
        for path, layer in LAYERS.items()
        if hasattr(torch.nn, layer.name) and path.startswith("torch.nn")
    }
    assert len(layers) > 60
    for layer in layers.values():
        real = inspect.signature(getattr(torch.nn, layer.name).__init__).parameters
        if "args" not in real:  # the recurrent layers pass theirs on
            assert layer.signature.names == tuple(real)[1 : 1 + len(layer.signature.names)], (
                layer.name
            )
            assert set(real) - {"self", "min_value", "max_value"} == set(layer.signature.names)
