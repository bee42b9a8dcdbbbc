"""`nn.Module`, and the helpers that take or give one."""

import ast
from dataclasses import replace
from functools import partial, reduce
from typing import Any

from stridelens.ops.compute.formats import known_dtype
from stridelens.ops.graph.arguments import covered, require
from stridelens.ops.graph.tensors import Tensor, tensors_in
from stridelens.ops.interpreter import objects, stdlib
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.builtins import is_true
from stridelens.ops.interpreter.objects import call, items, stream
from stridelens.ops.interpreter.values import (
    LIBRARY,
    MISSING,
    Class,
    Descriptor,
    Fault,
    Function,
    Keywords,
    Object,
    Opaque,
    Unknown,
    method,
    native,
    provide,
)
from stridelens.ops.libraries import modules
from stridelens.ops.libraries.tracer import MODULE, Tracer, callee_name, flowing, is_module

from .creation import dtype_among

TORCH_MODULE = LIBRARY["torch.nn.Module"] = Class("Module", (MODULE,))
_NOT_FOLLOWED = """
    parameters named_parameters buffers named_buffers state_dict load_state_dict zero_grad
    extra_repr get_parameter get_buffer compile dump_patches get_extra_state set_extra_state
"""
_NO_SUPER = "Its constructor must call super().__init__() first"


def subclass(name: str, base: Class = TORCH_MODULE, **traits: Any) -> Class:
    made = LIBRARY[f"torch.nn.{name}"] = Class(name, (base,), **traits)
    return made


@method(TORCH_MODULE, "__init__")
def initialise(tracer: Tracer, self: Object, *args: Any, **keywords: Any) -> None:
    takes_them = not (args or keywords) or self.cls.may_have_more
    require(
        takes_them, f"{self.cls.name} passes arguments to nn.Module, which takes none", "TypeError"
    )
    self.attributes["_modules"] = tracer.new({})


def children(tracer: Tracer, self: Object, message: str = "") -> dict[str, Any]:
    if "_modules" not in self.attributes:
        require(tracer.lenient or self.cls.may_have_more, _NO_SUPER, "AttributeError", message)
        initialise(tracer, self)
    covered(isinstance(found := self.attributes["_modules"], dict))
    return found  # type: ignore[no-any-return]


def _may_be_layer(value: Any) -> bool:
    return isinstance(value, Unknown) and bool(
        value.site and callee_name(value.site.node)[:1].isupper()
    )


@method(TORCH_MODULE, "__setattr__ __delattr__")
def _set_attribute(tracer: Tracer, self: Object, name: str, value: Any = MISSING) -> None:
    held, old = self.attributes.get("_modules", {}), self.attributes.get(name)
    if isinstance(self.cls.find(name), Descriptor):
        objects.store(tracer, self, name, value)
    elif (
        is_module(value)
        or (name in held and isinstance(value, Unknown | None))
        or (_may_be_layer(value) and "_modules" in self.attributes)
    ):
        held = children(tracer, self, "cannot assign module before Module.__init__() call")
        tracer.touch(self.attributes).pop(name, None)
        tracer.touch(held)[name] = value
    else:
        if isinstance(value, Tensor) and value.is_parameter:
            children(tracer, self, "cannot assign parameters before Module.__init__() call")
        elif value is not MISSING and not isinstance(value, Unknown | None):
            require(
                not is_module(held.get(name)), f"{name} must stay a module, or None", "TypeError"
            )
            is_weight = isinstance(old, Tensor) and old.is_parameter and name in ("weight", "bias")
            is_plain = not isinstance(value, Tensor) or value.shape is not None
            require(
                not (is_weight and is_plain),
                f"{name} must be an nn.Parameter, or None",
                "TypeError",
            )
        if name in held:
            del tracer.touch(held)[name]
        if id(value) in tracer.state.get(modules.PARAMETER_LISTS, ()):
            names = self.attributes.get(modules.PARAMETER_LISTS, ())
            names = (*names, name) if isinstance(names, tuple) else names
            tracer.touch(self.attributes)[modules.PARAMETER_LISTS] = names
        objects.store(tracer, self, name, value)


@method(TORCH_MODULE, "__getattr__")
def _get_attribute(tracer: Tracer, self: Object, name: str) -> Any:
    held = self.attributes.get("_modules", {})
    if name in held:
        return held[name]
    if name == "training":
        is_tested = any(isinstance(each, ast.If | ast.IfExp) for each in ast.walk(tracer.statement))
        if is_tested and not tracer.is_scripted:
            tracer.assume(Assumption.MODE)
        return tracer.is_scripted
    if name == "_parameters":  # whatever is done to it is not followed
        self.attributes |= modules.other_weights(None)
    is_private = name.startswith(("_", "register_"))
    if is_private or name in _NOT_FOLLOWED.split() or id(held) in tracer.invalid:
        return Unknown(name, holders=(self,))
    return objects.no_attribute(self, self.cls, name, [*held, *self.attributes])


def _as_method(tracer: Tracer, function: Function, self: Object, args: Any, keywords: Any) -> Any:
    return function.run(tracer, [self, *args], keywords)


def on_subclass(entry: str, tracer: Tracer, cls: Class) -> None:
    """A script may call `model.forward(x)`, which is a call of the model too."""
    if isinstance(own := cls.attributes.get(entry), Function):

        def run(tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
            if (
                not args
                or not is_module(args[0])
                or (tracer.running and tracer.running[-1][0] is args[0])
            ):
                return own.run(tracer, args, keywords)
            inner = partial(_as_method, tracer, own, args[0])
            return modules.within(tracer, args[0], args[1:], keywords, inner)

        cls.attributes[entry] = replace(own, run=run)


def _hook(tracer: Tracer, hook: Any, self: Object, args: list[Any], *output: Any) -> Any:
    if isinstance(hook, Opaque):
        reason = "a hook that cannot be traced may replace it"
        return tracer.unknown_step("hook", "hook(…)", flowing(output or args), reason)
    return call(tracer, hook, [self, tuple(args), *output])


def call_module(entry: str, tracer: Tracer, args: list[Any], keywords: Keywords) -> Any:
    self = args[0]

    def run(args: list[Any], keywords: Keywords) -> Any:
        try:
            children(tracer, self)
        except Fault as fault:
            tracer.fail(fault)
        for hook in list(self.attributes.get("_forward_pre_hooks", {}).values()):
            if (new := _hook(tracer, hook, self, args)) is not None:
                args = list(new) if isinstance(new, tuple) else [new]
        output = call(tracer, objects.get_attribute(tracer, self, entry), args, keywords)
        for hook in list(self.attributes.get("_forward_hooks", {}).values()):
            output = output if (new := _hook(tracer, hook, self, args, output)) is None else new
        return output

    return modules.within(tracer, self, args[1:], keywords, run)


TORCH_MODULE.attributes["__call__"] = Function("__call__", partial(call_module, "forward"))
method(TORCH_MODULE, "__init_subclass__")(partial(on_subclass, "forward"))


@method(TORCH_MODULE, "forward")
def _no_forward(tracer: Tracer, self: Object, *args: Any, **keywords: Any) -> Any:
    if self.cls.may_have_more:
        reason = f"{self.cls.name} has no forward in this text"
        return tracer.unknown_step(
            self.cls.name.lower(), f"{self.cls.name}(…)", flowing(args), reason, self.site
        )
    cause = f"{self.cls.name} has no method named forward; check the spelling and the indent"
    cause = cause if self.cls.node else "It only holds layers: loop over them"
    raise Fault(
        f'Module [{self.cls.name}] is missing the required "forward" function',
        cause,
        "NotImplementedError",
    )


def _add_hook(table: str, tracer: Tracer, self: Object, hook: Any, **options: Any) -> Object:
    hooks = self.attributes.setdefault(table, {})
    key = max(hooks, default=0) + 1
    tracer.touch(hooks)[key] = Unknown() if options else hook
    remove = native(lambda tracer: tracer.touch(hooks).pop(key, None) and None, "remove")
    return Object(Class("RemovableHandle", is_open=True), {"remove": remove})


method(TORCH_MODULE, "register_forward_hook")(partial(_add_hook, "_forward_hooks"))
method(TORCH_MODULE, "register_forward_pre_hook")(partial(_add_hook, "_forward_pre_hooks"))


@method(TORCH_MODULE, "add_module register_module")
def add_module(tracer: Tracer, self: Object, name: Any, module: Any) -> None:
    if not isinstance(module, Unknown | None) and not is_module(module):
        causes = {
            list: "nn.Sequential takes its layers one by one: write *layers",
            Class: f"{getattr(module, 'name', '')} is a class where a layer is needed: call it",
        }
        cause = causes.get(
            list if isinstance(module, tuple) else type(module), "Only a module can be a layer"
        )
        raise Fault("is not a Module subclass", cause, "TypeError")
    held = tracer.touch(children(tracer, self))
    if not isinstance(name, str):
        tracer.invalidate(held)
    require(
        not isinstance(name, str) or (name and "." not in name),
        "A module's name cannot be empty or hold a dot",
        "KeyError",
    )
    held[name if isinstance(name, str) else f"?{len(held)}"] = module


@method(TORCH_MODULE, "register_parameter")
def _register(tracer: Tracer, self: Object, name: str, param: Any) -> None:
    children(tracer, self)
    if not isinstance(name, str):
        self.attributes |= modules.other_weights(None)
    covered(isinstance(name, str))
    tracer.touch(self.attributes)[name] = param


@method(TORCH_MODULE, "register_buffer")
def _register_buffer(
    tracer: Tracer, self: Object, name: str, tensor: Any = None, persistent: Any = True
) -> None:
    covered(isinstance(name, str))
    if isinstance(tensor, Tensor) and tensor.costs:
        tensor = replace(tensor, costs=())
    _register(tracer, self, name, tensor)
    if isinstance(tensor, Unknown):
        self.state["buffers"] = (*self.state.get("buffers", ()), name)


@method(TORCH_MODULE, "get_submodule")
def _submodule(tracer: Tracer, self: Object, target: str) -> Any:
    return reduce(partial(objects.get_attribute, tracer), filter(None, target.split(".")), self)


@method(TORCH_MODULE, "set_submodule")
def _set_submodule(tracer: Tracer, self: Object, target: str, module: Any) -> None:
    path, _, name = target.rpartition(".")
    objects.set_attribute(tracer, _submodule(tracer, self, path), name, module)


def registered(tracer: Tracer, self: Object) -> list[tuple[str, Any]]:
    held = tracer.known(self.attributes.get("_modules", {}))
    covered(
        isinstance(held, dict)
        and not any(isinstance(v, Unknown) and v.site for v in self.attributes.values())
    )
    once = {id(each): (name, each) for name, each in reversed(held.items()) if each is not None}
    return [pair for pair in held.items() if once.get(id(pair[1])) == pair]


def _all(tracer: Tracer, self: Object) -> list[tuple[str, Any]]:
    return modules.descendants(tracer, self, "", partial(registered, tracer))


for _name, _find in {"children": registered, "modules": _all}.items():
    method(TORCH_MODULE, f"named_{_name}")(partial(lambda f, t, m: stream(t, f(t, m)), _find))
    method(TORCH_MODULE, _name)(partial(lambda f, t, m: stream(t, [v for _, v in f(t, m)]), _find))


def _known_within(tracer: Tracer, self: Object) -> list[Object]:
    found = modules.descendants(
        tracer, self, "", lambda each: each.attributes.get("_modules", {}).items()
    )
    return [each for _, each in found if isinstance(each, Object)]


@method(TORCH_MODULE, "apply")
def apply(tracer: Tracer, self: Object, fn: Any) -> Object:
    for each in _known_within(tracer, self)[::-1]:
        call(tracer, fn, [each])
    return self


@method(TORCH_MODULE, "train")
def train(tracer: Tracer, self: Object, mode: Any = True) -> Object:
    for each in _known_within(tracer, self):
        tracer.touch(each.attributes)["training"] = mode
    return self


def _convert(name: str, tracer: Tracer, self: Object, *args: Any, **keywords: Any) -> Object:
    dtype = known_dtype(name) or dtype_among(*args, keywords.get("dtype"))
    for each in (
        _known_within(tracer, self) if dtype is not None or "memory_format" in keywords else ()
    ):
        if dtype is not None:
            each.state["dtype"] = "" if tracer.doubt else dtype
        for tensor in tensors_in(each.attributes, 1):
            if dtype is not None and "float" in tensor.dtype:
                tensor.dtype = each.state["dtype"]
            tensor.strides = None if "memory_format" in keywords else tensor.strides
    return self


method(TORCH_MODULE, "eval")(lambda tracer, self: train(tracer, self, False))
method(TORCH_MODULE, "cuda cpu npu requires_grad_ share_memory to_empty")(
    lambda _, self, *a, **k: self
)
for _name in ("to", "type", "half", "float", "double", "bfloat16"):
    method(TORCH_MODULE, _name)(partial(_convert, _name))

# As far as shapes go, these return what they wrap.
for _module, _names in {
    "torch": "compile",
    "torch.jit": "script unused export ignore _script_if_tracing",
    "torch.nn.utils": "spectral_norm",
    "torch.nn.utils.parametrizations": "spectral_norm orthogonal",
}.items():
    provide(_module, _names)(lambda tracer, wrapped, *args, **options: wrapped)
provide("torch.jit", "is_scripting is_tracing")(lambda tracer: False)
provide("torch.jit", "annotate")(lambda tracer, kind, value: value)
provide("torch", "no_grad inference_mode enable_grad")(lambda tracer: stdlib.UNCHANGED)
provide("torch", "device")(lambda tracer, *args: Unknown("device"))
provide("torch.utils.checkpoint", "checkpoint")(lambda t, f, *args, **options: call(t, f, [*args]))
provide("torch.nn.parallel", "data_parallel")(lambda t, f, x, *devices: call(t, f, [x]))
provide("torchvision.utils", "_log_api_usage_once")(lambda tracer, caller: None)
provide("torch.nn.init", "normal_ uniform_ constant_ ones_ zeros_ trunc_normal_")(
    lambda tracer, tensor, *args, **options: tensor
)


@provide(
    "torch.nn.init", "orthogonal_ xavier_normal_ xavier_uniform_ kaiming_normal_ kaiming_uniform_"
)
def _initialise_matrix(tracer: Tracer, tensor: Any, *args: Any, **options: Any) -> Any:
    if isinstance(tensor, Tensor) and tensor.shape is not None:
        require(
            tensor.rank > 1, f"It needs at least 2 dimensions, not {tensor.shape}", "ValueError"
        )
    return tensor


@provide("torch", "autocast")
@provide("torch.amp", "autocast")
@provide("torch.cuda.amp", "autocast")
@provide("torch", "set_default_dtype set_default_tensor_type")
def _mixed_precision(tracer: Tracer, *args: Any, **options: Any) -> Any:
    tracer.checks_dtypes = False
    return stdlib.UNCHANGED


@provide("torch", "_assert")
def _assert(tracer: Tracer, condition: Any, message: Any) -> None:
    require(
        is_true(tracer, condition),
        "",
        "AssertionError",
        message if isinstance(message, str) else "",
    )


_WEIGHTS = LIBRARY["torchvision.models._api.WeightsEnum"] = Class("WeightsEnum", is_open=True)
method(_WEIGHTS, "verify", "classmethod")(
    lambda _, cls, given: None if given is None else Unknown("weights")
)


@provide("torchvision.models._utils", "_ovewrite_named_param")
def _set_named(tracer: Tracer, keywords: Any, name: str, value: Any) -> None:
    objects.set_item(tracer, keywords, name, value)


def _repeated(count: int, tracer: Tracer, value: Any) -> tuple[Any, ...]:
    return (value,) * count if isinstance(value, int | float) else tuple(items(tracer, value))


for _count, _name in enumerate(("_single", "_pair", "_triple"), 1):
    provide("torch.nn", _name)(partial(_repeated, _count))
provide("torch.nn", "to_2tuple")(partial(_repeated, 2))
