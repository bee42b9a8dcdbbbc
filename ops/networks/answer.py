"""What a trace came to, in plain words."""

from stridelens.ops.base.wording import counted
from stridelens.ops.graph.steps import Network, Step

from .lineage import called


def where(step: Step) -> str:
    return f"{called(step)} (line {step.place.line})" if step.place.line else called(step)


def unknown_step(network: Network) -> Step | None:
    """The first step at which shapes stop being known."""
    return next((step for step in network.steps if step.unknown), None)


def _unknown(network: Network, step: Step) -> str:
    sentence = f"The shape is unknown from {where(step)} on: {step.unknown}."
    if not step.place.line:
        return sentence
    return (
        f"{sentence} If you know its output, end that line with a comment such as "
        "“# stridelens: 1, 64, 8, 8” or “# stridelens: same”."
    )


def verdict(network: Network) -> str:
    if network.failure:
        given = f"On {network.input_shape} the" if network.input_shape else "The"
        return f"{given} model fails at {where(network.failure)}."
    unknown = unknown_step(network)
    if network.output_shape is not None:
        steps = counted(len(network.steps), "step")
        answer = f"{network.input_shape} becomes {network.output_shape} in {steps}."
        return f"{answer} {_unknown(network, unknown)}" if unknown else answer
    if unknown:
        return _unknown(network, unknown)
    return "The output's shape is unknown: it rests on a value that the text does not give."


def quote(network: Network) -> str:
    """The framework's own error, where its words are known."""
    fault = network.failure.fault if network.failure else None
    if not fault or not fault.words:
        return ""
    return f"{network.framework} raises {fault.raises}: {fault.words.removesuffix('.')}."
