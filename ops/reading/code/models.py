"""From pasted text to a network: following the script, and finding its model if it runs none."""

import ast
from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.graph import Supplied
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import Tensor, Unknown

from . import (
    applying,
    choosing,
    error_messages,
    keras_configs,
    makers,
    modules,
    node_text,
    onnx_nodes,
    pasted_text,
    paths,
    printed_models,
)
from .choosing import MissingArguments
from .pasted_text import Parsed
from .run import InputFound, ModelRan
from .statements import Statements

__all__ = ["Followed", "MissingArguments", "follow", "read_model"]

IN_ORDER = "The text does not say how its layers connect, so they are taken in the order written."


@dataclass(frozen=True)
class Followed:
    """`order_is_assumed` where the text lists layers and never connects them."""

    network: Network
    run: Statements
    parsed: Parsed
    order_is_assumed: bool = False


def _bare_calls(run: Statements, statements: list[ast.stmt]) -> list[tuple[ast.stmt, ast.expr]]:
    """The calls of a text that is only a list of them, as a translation is."""
    calls: list[tuple[ast.stmt, ast.expr]] = []
    for statement in statements:
        if not isinstance(statement, ast.Expr):
            return []
        listed = (
            statement.value.elts if isinstance(statement.value, ast.Tuple) else [statement.value]
        )
        calls += [(statement, each) for each in listed]
    if len(calls) < 2 or not all(isinstance(each, ast.Call) for _, each in calls):
        return []
    first = calls[0][1]
    path = paths.dotted(first.func) if isinstance(first, ast.Call) else ""
    inner = (
        each for _, call in calls[:20] for each in ast.walk(call) if isinstance(each, ast.Call)
    )
    if any(paths.split(paths.dotted(each.func))[1] in (*makers.NAMES, "Input") for each in inner):
        return []
    return calls if paths.operators(path) or modules.is_library_class(run, path) else []


def _chain(run: Statements, calls: list[tuple[ast.stmt, ast.expr]]) -> Any:
    x = run.new_input()
    for run.statement, call in calls:
        run.globals.names["x"] = run.latest = x
        value = run.value(call)
        if x.shape is None and x is run.input:
            x.shape = run.graph.input_shape = applying.declared_shape(value)
        if modules.is_layer(value):
            run.node = None
            value = run.call(value, [x], {})
        value = value[0] if isinstance(value, tuple) and value else value
        x = value if isinstance(value, Tensor) else x
    return x


def _read_config(run: Statements, statements: list[ast.stmt]) -> None:
    for statement in statements[-1:]:
        node = statement.value if isinstance(statement, ast.Expr | ast.Assign) else None
        if isinstance(node, ast.Dict) and keras_configs.is_config(config := run.value(node)):
            run.node = node
            keras_configs.layer_of(run, config)


def _belongs_to_model(run: Statements, step: Step) -> bool:
    """After a script has run its model, it may go on to losses and scores."""
    assert run.outcome
    joins = step.kind == "merge" and sum(source is not None for source in step.inputs) > 1
    same_line = step.place.call and step.place.call.statement is run.outcome.statement
    is_layer = step.window or step.error or (step.place.constructor and step.rule)
    return bool(is_layer or joins or (step.rule and (step.fault or same_line)))


def _result_of_script(run: Statements) -> Any:
    steps = run.graph.steps
    if run.outcome:
        later = [step for step in steps[run.outcome.steps :] if _belongs_to_model(run, step)]
        run.graph.truncate(later[-1].index + 1 if later else run.outcome.steps)
        if not later:
            return run.outcome.result
    for module in run.modules[::-1]:
        if module.library == "Model" and module.settings.get("outputs") is not None:
            return module.settings["outputs"]
    return Tensor(steps[-1].output_shape, source=steps[-1].index) if steps else None


def _script(run: Statements, parsed: Parsed, lenient: bool) -> tuple[Any, bool]:
    """The model's result, and whether the order of its layers is an assumption."""
    if calls := _bare_calls(run, parsed.statements):
        run.graph.note(IN_ORDER)
        return _chain(run, calls), True
    try:
        run.block(parsed.statements)
        onnx_nodes.apply_all(run)
        if not run.modules:
            _read_config(run, parsed.statements)
        if not choosing.has_run(run):
            choosing.build(run, lenient)
    except ModelRan:
        return _result_of_script(run), False
    if choosing.has_run(run):
        return _result_of_script(run), False
    layers = choosing.layers_to_apply(run)
    if len(layers) > 1:
        run.graph.note(IN_ORDER)
        run.graph.doubt = "the text does not show what comes before it"
    return choosing.apply(run, layers), len(layers) > 1


def _followed(parsed: Parsed, shape: Shape | None, lenient: bool, supplied: Any) -> Followed:
    """Reading starts again when it learns what the input is called, or what the model is."""
    input_name, follows_script, spent = "", True, 0
    while True:
        run = Statements(parsed.source, shape, follows_script)
        run.graph.supplied, run.spent = supplied or {}, spent
        result, is_assumed = None, False
        if input_name:
            run.globals.names[input_name] = run.new_input()
        try:
            if printed_models.is_printout(parsed.source.text):
                result = printed_models.follow(run)
                is_assumed = bool(run.graph.doubt)
            else:
                result, is_assumed = _script(run, parsed, lenient)
        except InputFound as found:
            input_name, spent = found.name, run.spent
            continue
        except MissingArguments:
            raise
        except Error:
            if not run.graph.failure:  # past a failure, a loop on a shape may never end
                raise
        if follows_script and choosing.only_probed(run):
            input_name, follows_script, spent = "", False, run.spent
            shape = shape or run.graph.input_shape
            continue
        if not run.graph.failure:
            run.weigh([result], {})
        printed_models.note_hidden_flags(run)
        if parsed.unread and not lenient:
            run.graph.note(
                f"Text that is not Python was skipped, from line {parsed.unread[0].line}."
            )
        return Followed(
            run.graph.finish(None if run.graph.failure else result, parsed.source),
            run,
            parsed,
            is_assumed,
        )


def follow(
    text: str,
    shape: Shape | None,
    supplied: Supplied | None = None,
    lenient: bool = False,
) -> Followed:
    """`lenient` leaves an argument that has no default unknown, and does not ask for it."""
    limits.MODEL_TEXT.check(len(text))
    if printed_models.is_printout(text):
        parsed = Parsed(printed_models.source_of(text))
    elif calls := node_text.as_calls(text):
        parsed = pasted_text.statements(calls)
    else:
        parsed = pasted_text.statements(text)
    if not lenient and (broken := next((each for each in parsed.unread if each.is_code), None)):
        raise broken.error()
    try:
        return _followed(parsed, shape, lenient, supplied)
    except RecursionError:
        raise Error(
            f"The text nests deeper than the limit of {limits.NESTING.most}. "
            "Look for a recursion that never ends, or split a long expression."
        ) from None


def _no_model(followed: Followed) -> Error:
    if brackets := [
        each for each in followed.parsed.unread if "(" in each.text or ")" in each.text
    ]:
        return brackets[0].error()
    built = followed.run.globals.names.get("model")
    if isinstance(built, Unknown) and built.site:
        return Error(
            f"{followed.run.quoted(built.site.node)} builds a model that is not defined here. "
            "Paste its source too, or what print(model) gives."
        )
    return Error(
        "No model was found. Paste a PyTorch or Keras model's source, or what print(model) gives."
    )


def read_model(text: str, shape: Shape | None = None, supplied: Supplied | None = None) -> Network:
    """`shape` replaces the text's own input shape. `supplied` are shapes for unknown steps."""
    limits.MODEL_TEXT.check(len(text))
    if told := error_messages.network(text, shape):
        return told
    followed = follow(text, shape, supplied)
    network = followed.network
    if node_text.as_calls(text):
        network = replace(network, source=None)  # its places are in the calls, not in the text
    if not network.steps:
        raise _no_model(followed)
    if network.input_shape is None and not network.failure:
        window = next((step.window for step in network.steps if step.window), None)
        channels = window.args.get("in_channels", 3) if window else 3
        sizes = (32,) * ((window and window.operator.rank) or 2)
        example = (1, *sizes, channels) if followed.run.is_keras else (1, channels, *sizes)
        raise Error(f"The input shape is missing. Give one, such as {example}.")
    return network
