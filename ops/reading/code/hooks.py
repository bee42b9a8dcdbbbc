"""Functions that a script has asked PyTorch to run before or after a module's forward."""

from typing import Any

from stridelens.ops.graph.tensors import Unknown, tensors_in

from .run import Run
from .values import Instance, Keywords, Method, Partial

_BEFORE, _AFTER, _REMOVE = "register_forward_pre_hook", "register_forward_hook", "remove hook"
METHODS = (_BEFORE, _AFTER, _REMOVE)


def method(run: Run, module: Instance, name: str, args: list[Any], keywords: Keywords) -> Any:
    """A hook with options, or one that may not be there, is a function that is not known."""
    if name == _REMOVE:
        match args:
            case [str(kind), int(index)] if 0 <= index < len(module.hooks.get(kind, ())):
                module.hooks[kind][index] = Unknown() if run.branches else None
        return None
    is_plain = len(args) == 1 and not keywords and not run.branches
    listed = module.hooks.setdefault(name, [])
    listed.append(args[0] if is_plain else Unknown())
    remove = Partial(Method(module, _REMOVE), [name, len(listed) - 1], {})
    return Instance(run.site(), attributes={"remove": remove})


def _present(run: Run, module: Instance, kind: str) -> list[Any]:
    listed = module.hooks.get(kind, [])
    run.spend(len(listed))
    return [hook for hook in listed if hook is not None]


def _result(run: Run, hook: Any, module: Instance, args: list[Any], *output: Any) -> Any:
    if isinstance(hook, Unknown):
        given = list(tensors_in(output or args))
        reason = "a hook that is not followed may replace it"
        return run.graph.opaque(run.label("hook"), "hook(…)", given, reason)
    return run.call(hook, [module, tuple(args), *output], {})


def before(run: Run, module: Instance, args: list[Any]) -> list[Any]:
    for hook in _present(run, module, _BEFORE):
        if (result := _result(run, hook, module, args)) is not None:
            args = list(result) if isinstance(result, tuple) else [result]
    return args


def after(run: Run, module: Instance, args: list[Any], output: Any) -> Any:
    for hook in _present(run, module, _AFTER):
        if (result := _result(run, hook, module, args, output)) is not None:
            output = result
    return output
