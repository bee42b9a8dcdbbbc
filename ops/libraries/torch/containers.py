"""Modules that hold others: lists, dictionaries, and the stacks of a transformer."""

from functools import partial
from typing import Any

from stridelens.ops.graph.arguments import covered
from stridelens.ops.interpreter import arithmetic, objects, stdlib
from stridelens.ops.interpreter.builtins import as_dict
from stridelens.ops.interpreter.objects import call, items, stream
from stridelens.ops.interpreter.values import (
    LIBRARY,
    MISSING,
    MORE,
    Decorator,
    Function,
    Keywords,
    Object,
    Unknown,
    Unsupported,
    method,
    provide,
)
from stridelens.ops.libraries import modules
from stridelens.ops.libraries.tracer import Tracer, flowing

from . import parametrizations  # noqa: F401  (importing it declares what it holds)
from .module import add_module, children, initialise, subclass

SEQUENTIAL, LIST, DICTIONARY = map(subclass, ("Sequential", "ModuleList", "ModuleDict"))


def _registering(tracer: Tracer, container: Any) -> Any:
    """Unlike any other list or dictionary, it gives its parameters to the module that holds it."""
    tracer.state.setdefault(modules.PARAMETER_LISTS, {})[id(container)] = container
    return container


@provide("torch.nn", "ParameterList")
def _parameter_list(tracer: Tracer, values: Any = ()) -> Any:
    return _registering(tracer, tracer.new(items(tracer, values)))


@provide("torch.nn", "ParameterDict")
def _parameters(tracer: Tracer, parameters: Any = ()) -> Any:
    """PyTorch sorts a plain dictionary and not an ordered one, and both are one class here."""
    found = as_dict(tracer, parameters)
    covered(list(found) == sorted(found))
    return _registering(tracer, found)


def both(names: str) -> Decorator:
    return lambda function: method(LIST, names)(method(SEQUENTIAL, names)(function))


def _held(tracer: Tracer, self: Object) -> dict[str, Any]:
    covered(id(held := children(tracer, self)) not in tracer.invalid)
    return held


@both("append")
def _append(tracer: Tracer, self: Object, module: Any) -> Object:
    add_module(tracer, self, str(len(children(tracer, self))), module)
    return self


@both("extend __iadd__")
@method(DICTIONARY, "update")
def _extend(tracer: Tracer, self: Object, more: Any) -> Object:
    try:
        if isinstance(more, dict) or DICTIONARY in self.cls.mro:
            for name, each in as_dict(tracer, more).items():
                add_module(tracer, self, name, each)
        else:
            for each in items(tracer, more):
                _append(tracer, self, each)
    except Unsupported:
        tracer.invalidate(children(tracer, self))
    return self


@method(LIST, "__init__")
@method(DICTIONARY, "__init__")
def _collection(tracer: Tracer, self: Object, modules: Any = None) -> None:
    initialise(tracer, self)
    _extend(tracer, self, () if modules is None else modules)


def _sequential(tracer: Tracer, args: list[Any], keywords: Keywords) -> None:
    self, *layers = args
    initialise(tracer, self)
    is_named = len(layers) == 1 and isinstance(layers[0], dict)
    is_vague = len(layers) == 1 and isinstance(layers[0], Unknown) and not layers[0].site
    _extend(
        tracer,
        self,
        Unknown() if MORE in keywords or is_vague else layers[0] if is_named else layers,
    )


SEQUENTIAL.attributes["__init__"] = Function("Sequential", _sequential)


@both("__add__")
def _joined(tracer: Tracer, self: Object, other: Object) -> Any:
    kind = LIST if LIST in self.cls.mro else SEQUENTIAL
    covered(kind is LIST or SEQUENTIAL in other.cls.mro)
    return _extend(tracer, call(tracer, kind, []), [*items(tracer, self), *items(tracer, other)])


@method(SEQUENTIAL, "__mul__ __rmul__")
def _repeated(tracer: Tracer, self: Object, count: int) -> Any:
    covered(type(count) is int and count > 0)
    return call(tracer, SEQUENTIAL, arithmetic.binary(tracer, "mul", items(tracer, self), count))


method(SEQUENTIAL, "__imul__")(
    lambda tracer, self, count: _extend(
        tracer, self, items(tracer, _repeated(tracer, self, count))[len(_held(tracer, self)) :]
    )
)


@both("__getitem__")
def _get_item(tracer: Tracer, self: Object, index: Any) -> Any:
    held = _held(tracer, self)
    if type(index) is int and LIST in self.cls.mro and str(index) in held:
        return held[str(index)]
    tracer.spend(len(held) // 16)
    found = objects.get_item(tracer, list(held.items()), objects.as_index(tracer, index))
    if not isinstance(found, list):
        return found[1]
    is_list = LIST in self.cls.mro
    return call(
        tracer, LIST if is_list else SEQUENTIAL, [[v for _, v in found] if is_list else dict(found)]
    )


def _as_list(change: str, tracer: Tracer, self: Object, index: Any = -1, *module: Any) -> Any:
    """Change it as a list. Only an assignment keeps the names."""
    held = children(tracer, self)
    names, layers = list(held), list(held.values())
    tracer.spend(len(held) // 8)
    if type(index) is not int:
        return tracer.invalidate(held) or Unknown()  # type: ignore[func-returns-value]
    result = objects.on_host(getattr(layers, change), index, *module)
    tracer.touch(held).clear()
    held.update(
        zip(names if change == "__setitem__" else map(str, range(len(layers))), layers, strict=True)
    )
    return self if change == "insert" else result


for _name in ("__setitem__", "__delitem__", "insert", "pop"):
    both(_name)(partial(_as_list, _name))
both("__iter__")(lambda tracer, self: stream(tracer, items(tracer, _held(tracer, self).values())))
both("__len__")(method(DICTIONARY, "__len__")(lambda tracer, self: len(_held(tracer, self))))
method(DICTIONARY, "__iter__")(lambda tracer, self: stream(tracer, list(_held(tracer, self))))
method(DICTIONARY, "__getitem__")(lambda t, self, key: objects.get_item(t, _held(t, self), key))
method(DICTIONARY, "__contains__")(lambda t, self, key: t.comparable(key) in _held(t, self))
method(DICTIONARY, "__setitem__")(add_module)
method(DICTIONARY, "__delitem__")(
    lambda t, m, key: objects.set_item(t, children(t, m), key, MISSING)
)
for _name in ("keys", "values", "items", "pop", "clear"):
    method(DICTIONARY, _name)(
        partial(lambda name, t, self, *args: objects.special(t, _held(t, self), name, *args), _name)
    )


def _in_order(tracer: Tracer, container: Any, x: Any, *more: Any) -> Any:
    held = children(tracer, container)
    if id(held) in tracer.invalid:
        return tracer.unknown_step(
            "layers", f"{container.cls.name}(…)", flowing(x), "its list of layers is not known"
        )
    return modules.call_in_order(
        tracer, container, list(held.items()), x, lambda layer, x: call(tracer, layer, [x, *more])
    )


@method(SEQUENTIAL, "forward")
def _forward(tracer: Tracer, self: Object, input: Any) -> Any:
    return modules.within(tracer, self, [input], {}, lambda args, _: _in_order(tracer, self, *args))


def _wrap(tracer: Tracer, self: Object, module: Any, *args: Any, **options: Any) -> None:
    """It adds no part to the names of the steps."""
    initialise(tracer, self)
    self.attributes["_modules"][""] = self.attributes["module"] = module


for _name in ("DataParallel", "DistributedDataParallel"):
    _wrapper = LIBRARY[f"torch.nn.parallel.{_name}"] = subclass(_name)
    method(_wrapper, "__init__")(_wrap)
    method(_wrapper, "forward")(
        lambda t, m, *args, **named: call(t, m.attributes["module"], [*args], named)
    )
    _wrapper.attributes |= {
        name: Unknown(name) for name in ("device_ids", "output_device", "dim", "no_sync")
    }

_ENCODER, _DECODER = (
    subclass(f"Transformer{name}", is_open=True) for name in ("Encoder", "Decoder")
)


def _stack(tracer: Tracer, self: Object, layer: Any, count: Any, norm: Any) -> None:
    initialise(tracer, self)
    copies = (
        [stdlib.deepcopy(tracer, layer) for _ in items(tracer, range(count))]
        if isinstance(count, int)
        else Unknown()
    )
    self.attributes |= {"num_layers": count, "prototype": layer}
    objects.set_attribute(tracer, self, "layers", call(tracer, LIST, [copies]))
    objects.set_attribute(tracer, self, "norm", norm)


@method(_ENCODER, "__init__")
def _encoder(
    tracer: Tracer,
    self: Object,
    encoder_layer: Any,
    num_layers: Any,
    norm: Any = None,
    enable_nested_tensor: Any = True,
    mask_check: Any = True,
) -> None:
    _stack(tracer, self, encoder_layer, num_layers, norm)


@method(_DECODER, "__init__")
def _decoder(
    tracer: Tracer, self: Object, decoder_layer: Any, num_layers: Any, norm: Any = None
) -> None:
    _stack(tracer, self, decoder_layer, num_layers, norm)


def _through(tracer: Tracer, self: Object, x: Any, *more: Any, **named: Any) -> Any:
    layers, norm = (objects.get_attribute(tracer, self, name) for name in ("layers", "norm"))
    try:
        for layer in items(tracer, layers):
            x = call(tracer, layer, [x, *more], named)
    except Unsupported:
        return tracer.unknown_step(
            "layers", f"{self.cls.name}(…)", flowing(x), "its layers are not known"
        )
    return x if norm is None else call(tracer, norm, [x])


@method(_ENCODER, "forward")
def _encode(
    tracer: Tracer,
    self: Object,
    src: Any,
    mask: Any = None,
    src_key_padding_mask: Any = None,
    is_causal: Any = None,
) -> Any:
    return _through(
        tracer,
        self,
        src,
        src_mask=mask,
        src_key_padding_mask=src_key_padding_mask,
        is_causal=is_causal,
    )


@method(_DECODER, "forward")
def _decode(tracer: Tracer, self: Object, tgt: Any, memory: Any, *masks: Any, **named: Any) -> Any:
    return _through(tracer, self, tgt, memory, *masks, **named)
