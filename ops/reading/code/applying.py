"""Running a module on tensors."""

import math
from dataclasses import replace
from typing import Any

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.rules import LAYERS, Rule
from stridelens.ops.graph.steps import Fault, Label
from stridelens.ops.graph.tensors import INPUT, Tensor, Unknown, tensors_in
from stridelens.ops.operators.request import Operator

from . import hooks, makers, modules, python, windows
from .run import ModelRan, Outcome, Run
from .values import MISSING, Function, Instance, Keywords, Method


def forward_of(module: Instance) -> Function | None:
    """The script's own method that a call of this object runs."""
    for name in ("__call__", "forward", "call") if module.cls else ():
        if module.cls and isinstance(found := module.cls.find(name), Function):
            return found
    return None


def is_model(module: Instance) -> bool:
    """More than one layer of a library."""
    return forward_of(module) is not None or (module.is_module and module.operation is None)


def keras_shape(settings: Keywords) -> Shape | None:
    """The input that the arguments of `Input` or of a first layer declare. None stands for 1."""
    batched = settings.get("batch_input_shape") or settings.get("batch_shape")
    sample = settings.get("input_shape") or settings.get("shape")
    if isinstance(batched, tuple | list):
        return makers.sizes([*(size or 1 for size in batched[:1]), *batched[1:]])
    if isinstance(sample, tuple | list):
        return makers.sizes([settings.get("batch_size") or 1, *sample])
    if length := settings.get("input_length") or (
        "output_dim" not in settings and settings.get("input_dim")
    ):
        return makers.sizes([1, length])
    return None


def declared_shape(module: Any) -> Shape | None:
    for _ in range(8):
        if not isinstance(module, Instance):
            break
        if shape := keras_shape(module.settings):
            return shape
        module = next(iter((module.children or {}).values()), None)
    return module.shape if isinstance(module, Tensor) else None


def _name_of(run: Run, module: Instance) -> str:
    if isinstance(own := module.settings.get("name"), str):
        return own
    return module.name or ".".join(filter(None, [run.owner, module.title.lower()]))


def unknown_layer(run: Run, layer: Unknown, args: list[Any], keywords: Keywords) -> Any:
    """Something that the text builds, or takes from elsewhere, and then calls on a tensor."""
    live = [each for each in tensors_in([args, keywords]) if each.source is not None]
    if not live or layer.site is None:
        return Unknown()
    built = run.quoted(layer.site.node).strip("“”")
    label = run.layer_label(layer.name or built.partition("(")[0], layer.site)
    return run.graph.opaque(
        label, built, live, f"{built.partition('(')[0]} is not a layer known here"
    )


def _check_statistics(run: Run, label: Label, norm: Instance, x: Tensor) -> None:
    """In training, a batch norm needs two values in each channel."""
    if len(x.sizes) < 2 or x.sizes[0] * math.prod(x.sizes[2:]) != 1:
        return
    if run.training or norm.settings.get("track_running_stats") is False:
        words = (
            "Expected more than 1 value per channel when training, "
            f"got input size torch.Size({list(x.sizes)})"
        )
        cause = "A batch of one leaves one value in each channel"
        run.graph.fail(label, norm.text, [x], Fault(words, cause, "ValueError"))
    elif x.source is not None:
        run.graph.note(
            f"Eval mode is assumed. In training, {label.name} would refuse this batch of one, "
            "which leaves one value in each channel."
        )


def _rule_layer(run: Run, module: Instance, rule: Rule, args: list[Any], keywords: Keywords) -> Any:
    label = run.layer_label(_name_of(run, module), module.site, rule.settings)
    if not any(tensors_in([args, keywords])):
        return Unknown()
    run.weigh((), module.settings)
    if rule is LAYERS.get("Linear") and args and isinstance(args[0], tuple):
        cause = f"{label.name} gets a tuple, as a recurrent layer gives: take its first item"
        run.graph.fail(label, module.text, [*tensors_in(args)], Fault("", cause, "TypeError"))
        return Tensor(source=next(tensors_in(args), Tensor()).source)
    if rule.id == "batch_norm" and args and isinstance(x := args[0], Tensor) and x.shape:
        _check_statistics(run, label, module, x)
    return run.graph.apply(label, rule, args, module.settings | keywords, module.text)


def _per_step(run: Run, module: Instance, x: Tensor) -> Any:
    """TimeDistributed: the layer sees the batch and the time steps as one axis."""
    shape = x.shape if x.shape and len(x.shape) > 2 else None
    merged = replace(x, shape=shape and (math.prod(shape[:2]), *shape[2:]))
    y = run.call(module.settings.get("layer"), [merged], {})
    if not isinstance(y, Tensor) or not y.shape or not shape:
        return y
    label = run.layer_label(_name_of(run, module), module.site)
    return run.graph.opaque(label, "TimeDistributed(…)", [y], "", (*shape[:2], *y.shape[1:]))


def _both_ways(run: Run, module: Instance, x: Tensor) -> Any:
    y = run.call(module.settings.get("layer"), [x], {})
    mode = module.settings.get("merge_mode", "concat")
    label = run.layer_label(_name_of(run, module), module.site)
    if not isinstance(y, Tensor) or not y.shape or not isinstance(mode, str):
        return run.graph.opaque(
            label, "Bidirectional(…)", [*tensors_in(y)], "its states are not followed"
        )
    shape = (*y.shape[:-1], y.shape[-1] * (2 if mode == "concat" else 1))
    return run.graph.opaque(label, "Bidirectional(…)", [y], "", shape)


def _keras_model(run: Run, module: Instance, x: Tensor) -> Any:
    """A functional model was followed when its layers were joined, on the shape it had then."""
    given = next(tensors_in(module.settings.get("inputs")), Tensor())
    outputs = module.settings.get("outputs")
    if x.source is None or x.source == given.source or not isinstance(outputs, Tensor):
        return outputs
    fits = x.shape and given.shape and outputs.shape and x.shape[1:] == given.shape[1:]
    shape = (x.sizes[0], *outputs.sizes[1:]) if fits else None
    label = run.layer_label(_name_of(run, module), module.site)
    return run.graph.opaque(label, "Model(…)", [x], "it was built for another shape", shape)


def _in_order(run: Run, container: Instance, args: list[Any], keywords: Keywords) -> Any:
    x, rest = (args[0], args[1:]) if args else (next(iter(keywords.values()), None), [])
    for child in modules.items(container):
        if not isinstance(child, Tensor):  # a Keras Input
            x = run.call(child, [x, *(rest if container.library != "Sequential" else [])], {})
    return x


def library_forward(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> Any:
    """What the library class does, whatever a subclass puts around it."""
    if isinstance(module.operation, Operator):
        return windows.apply_layer(run, module, _name_of(run, module), args, keywords)
    if module.operation:
        return _rule_layer(run, module, module.operation, args, keywords)
    if module.library in ("Sequential", "TransformerEncoder", "TransformerDecoder"):
        return _in_order(run, module, args, keywords)
    if module.library == "Lambda":
        return run.call(module.settings.get("function"), args, {})
    tensors = list(tensors_in([args, keywords]))
    wrappers = {"TimeDistributed": _per_step, "Bidirectional": _both_ways, "Model": _keras_model}
    if module.library in wrappers and module.settings and tensors:
        return wrappers[module.library](run, module, tensors[0])
    if module.library in ("ModuleList", "ModuleDict") and not module.cls:
        words = f'Module [{module.library}] is missing the required "forward" function'
        return run.fail(words, "NotImplementedError", "It only holds layers: loop over them")
    label = run.layer_label(_name_of(run, module), module.site)
    reason = f"{module.title} has no forward in this text"
    return run.graph.opaque(label, f"{module.title}(…)", tensors, reason)


def convolve(run: Run, module: Instance, args: list[Any]) -> Any:
    """`_conv_forward(x, weight, bias)`, which subclasses of a convolution call."""
    weight = args[1] if len(args) > 1 else MISSING
    twin = replace(module, cls=None, attributes={"weight": weight})
    return library_forward(run, twin, args[:1], {})


def _forward(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> Any:
    own = module.attributes.get("forward")
    if own is None and (function := forward_of(module)):
        own = Method(module, function.name, function)
    if own is None:
        return library_forward(run, module, args, keywords)
    build = module.cls.find("build") if run.is_keras and module.cls else None
    if isinstance(build, Function) and args and not module.was_applied:
        shape = python.call(run, "getattr", [args[0], "shape"], {})
        run.call(Method(module, "build", build), [shape], {})
    owner, run.owner = run.owner, run.owner if module.name is None else module.name
    try:
        return run.call(own, args, keywords)
    finally:
        run.owner = owner


def _outermost(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> Any:
    """A call from the script itself, and not from within another module."""
    graph, whole = run.graph, is_model(module)
    had_input = run.input is not None
    args = run.entering(args)
    if not args and keywords:
        keywords = dict(zip(keywords, run.entering(list(keywords.values())), strict=True))
    sources = {each.source for each in tensors_in([args, keywords])} - {None}
    if whole and had_input and run.outcome and module.was_applied and sources <= {INPUT}:
        raise ModelRan
    if whole and sources:
        modules.name_all(run, module, (module.name or "") if graph.steps else "")
    # Whatever condition the script puts around its model, that run is the one in question.
    before = graph.doubt, graph.running, run.guards, run.branches
    if whole and not graph.steps:
        graph.doubt, run.guards, run.branches = "", 0, []
    graph.running = bool(sources)
    try:
        result = _applied(run, module, args, keywords)
    finally:
        graph.doubt, graph.running, run.guards, run.branches = before
    if whole and sources:
        if result is None:
            graph.note(f"{module.title} returns nothing: its forward may lack a return.")
        run.outcome = Outcome(run.statement, result, len(graph.steps))
        if run.loops and run.branches:
            raise ModelRan
    return result


def _applied(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> Any:
    run.applying += 1
    try:
        args = hooks.before(run, module, args)
        result = hooks.after(run, module, args, _forward(run, module, args, keywords))
    finally:
        run.applying -= 1
    module.was_applied = module.was_applied or run.graph.running
    return result


def apply(run: Run, module: Instance, args: list[Any], keywords: Keywords) -> Any:
    run.weigh(args, keywords)
    if run.applying or run.building or not module.is_module:
        return _applied(run, module, args, keywords)
    return _outermost(run, module, args, keywords)
