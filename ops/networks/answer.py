"""What a trace came to, in plain words."""

from stridelens.ops.base.wording import counted
from stridelens.ops.graph.steps import Network, Step


def where(step: Step) -> str:
    return f"{step.name} (line {step.place.line})" if step.place.line else step.name


def unknown_step(network: Network) -> Step | None:
    """The first step at which shapes stop being known."""
    return next((step for step in network.steps if step.unknown), None)


def _failure(network: Network, step: Step) -> str:
    assert step.fault
    words, raises = step.fault.words.removesuffix("."), step.fault.raises
    said = f"{network.framework} raises {raises}: {words}." if words else ""
    cause = f"{step.fault.cause}." if step.fault.cause else ""
    subject = f"On {network.input_shape} the model" if network.input_shape else "The model"
    parts = [f"{subject} fails at {where(step)}.", cause, said]
    return " ".join(filter(None, parts))


def _unknown(network: Network, step: Step) -> str:
    sentence = f"The shape is unknown from {where(step)} on: {step.unknown}."
    if not step.place.line:
        return sentence
    return (
        f"{sentence} If you know its output, end that line with a comment such as "
        "“# stridelens: 1, 64, 8, 8” or “# stridelens: same”."
    )


def summary(network: Network) -> str:
    unknown = unknown_step(network)
    if network.failure:
        answer = _failure(network, network.failure)
    elif network.output_shape is not None:
        steps = counted(len(network.steps), "step")
        answer = f"{network.input_shape} becomes {network.output_shape} in {steps}."
        answer += f" {_unknown(network, unknown)}" if unknown else ""
    elif unknown:
        answer = _unknown(network, unknown)
    else:
        answer = "The output's shape is unknown: it rests on a value that the text does not give."
    return " ".join([answer, *network.notes])
