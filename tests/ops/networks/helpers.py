"""Our findings on a model, and the same model in PyTorch."""

import re
import textwrap
import warnings

import torch

from stridelens.ops.networks.analysis import Analysis
from stridelens.ops.networks.sources import traced


def find(text, shape=None):
    return Analysis(*traced(text, shape))


def module(layers, forward):
    """The source of a class, from the bodies of its two methods."""
    init, body = (textwrap.indent(textwrap.dedent(x).strip(), " " * 8) for x in (layers, forward))
    return (
        "class Net(nn.Module):\n    def __init__(self):\n        super().__init__()\n"
        f"{init}\n\n    def forward(self, x):\n{body}\n\nmodel = Net()\n"
    )


def built(text):
    names = {} if "import " in text else {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}
    if text.startswith("Sequential("):
        names |= vars(torch.nn)
        text = "model = " + re.sub(r"(?m)^\s*\(\w+\): (.*)$", r"\1,", text)
    exec(text, names)
    return names["model"].eval()


def output_in_torch(text, shape):
    """None where PyTorch raises."""
    try:
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return tuple(built(text)(torch.zeros(shape)).shape)
    except (RuntimeError, ValueError, TypeError, AssertionError):
        return None
