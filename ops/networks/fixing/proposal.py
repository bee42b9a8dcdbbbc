"""One change that might get a model past its failure. Nothing is offered until it is traced."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.networks.edits import Edit


class Strategy(Enum):
    """Each value is the title of a fix that starts that way."""

    EXPECT = "Match the layer to its input"
    PRODUCE = "Change the layer before"
    LAZY = "Let PyTorch work out the size"
    FLATTEN = "Flatten each sample"
    POOL = "Pool to a fixed size"
    RESHAPE = "Change the reshape"
    AXES = "Rearrange the axes"
    ARGUMENTS = "Change the layer"
    RESIZE = "Resize to the other branch"
    CROP = "Crop to the other branch"
    PAD = "Pad to keep the size"
    ROUND_UP = "Round the size up"
    STRIDE = "Give both branches one stride"
    POOL_STRIDE = "Give the pool a stride"
    PROJECT = "Project the shortcut"
    BATCH = "Keep the batch axis"
    RANK = "Use layers for this kind of data"
    FILL = "Fill in the size"
    TARGET = "Give the loss what it takes"
    CAST = "Convert the target"
    LOSS = "Use another loss"
    INPUT = "Change the input"


@dataclass(frozen=True)
class Proposal:
    """`words` are an order, such as "give fc1 in_features=576".

    With `only`, a layer's name and one of its parameters, the edit is meant to change nothing else
    that the model computes. A `last_resort` runs, but is seldom what the author meant. One that
    `keeps_layers` edits a name that layers may share, and is dropped if any of them changes. One
    that `stands_alone` is dropped unless it is the whole fix.
    """

    way: Strategy
    words: str
    edits: tuple[Edit, ...] = ()
    shape: Shape | None = None
    only: tuple[str, str] | None = None
    last_resort: bool = False
    keeps_layers: bool = False
    stands_alone: bool = False


def proposed(
    way: Strategy,
    words: str,
    *edits: Edit | None,
    only: tuple[str, str] | None = None,
    last_resort: bool = False,
) -> Iterator[Proposal]:
    """The proposal, if the text allows all of its edits."""
    if edits and None not in edits:
        yield Proposal(way, words, tuple(filter(None, edits)), None, only, last_resort)
