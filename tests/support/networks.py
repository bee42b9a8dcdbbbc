"""A model's text, run by PyTorch itself, for tests to hold a trace against."""

import warnings

import stridelens


def namespace(text, **names):
    import torch

    scope = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional, "__name__": __name__} | names
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        exec(text, scope)
    return scope


def first_shape(result):
    while not hasattr(result, "shape"):
        result = next(iter(result.values())) if isinstance(result, dict) else result[0]
    return tuple(result.shape)


def run(model, x):
    """The output's shape or the exception, and each innermost layer's name and output shape."""
    layers = []
    for name, module in model.named_modules():
        is_inner = "parametrizations" in name or "encoder.layers" in name
        is_layer = type(module).__module__.startswith("torch.nn") and not list(module.children())
        if is_layer and not is_inner:
            module.register_forward_hook(
                lambda _, __, y, name=name: layers.append((name, first_shape(y)))
            )
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return first_shape(model.eval()(x)), layers
    except Exception as error:
        return error, layers


def assert_same(text, shape, outcome, layers=()):
    """The trace of the text has PyTorch's shapes, or fails with its exception and its words."""
    found = stridelens.trace(text, shape)
    names = {name for name, _ in layers}
    steps = ((step.name.partition("#")[0], step.output_shape) for step in found.steps)
    traced = [(name, shape) for name, shape in steps if name in names and shape]
    assert traced == list(layers), f"{traced} against {layers}: {found.summary}"
    failure = found.to_dict()["failure"]
    if isinstance(outcome, Exception):
        assert failure, f"PyTorch raises {outcome!r}; {found.summary}"
        assert failure["raises"] == type(outcome).__name__, outcome
        assert failure["message"] in str(outcome)
    else:
        assert found.output_shape == outcome, found.summary
    return found
