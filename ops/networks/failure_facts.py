"""Facts about a failed step's inputs, which the root cause and the fixes both start from."""

import math

from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import (
    BadReshape,
    Placeholder,
    ShapeMismatch,
    TooSmall,
    UnsuitedSize,
    WrongOutput,
    WrongSize,
)
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.graph.tensors import INPUT

from . import lineage, outputs
from .lineage import spatial_dims


def mismatched_dims(network: Network, step: Step, mismatch: ShapeMismatch) -> tuple[Shape, Shape]:
    """All the spatial dimensions of a merge, and those of the mismatch that are not among them."""
    spatial = sorted({dim for n in mismatch.numbers for dim in spatial_dims(network, step, n)})
    return tuple(spatial), tuple(dim for dim in mismatch.dims if dim not in spatial)


def joined_dim(step: Step) -> object:
    """The dimension that a join was given, under PyTorch's name for it or MindSpore's."""
    return step.args.get("dim", step.args.get("axis", 0))


def missing_axes(step: Step, mismatch: ShapeMismatch) -> tuple[int, int] | None:
    """The input with fewer dimensions, and how many axes of size 1 after it would line it up."""
    number, other = sorted(mismatch.numbers, key=lambda n: len(step.input_shapes[n] or ()))
    short, long = (step.input_shapes[n] or () for n in (number, other))
    for count in range(len(long) - len(short), 0, -1):
        if long[:-count][-len(short) :] == short and (len(short) > 1 or count < len(long) - 1):
            return number, count
    return None


def flattened(network: Network, step: Step) -> tuple[Step, Shape] | None:
    """The reshape that made the last dimension of a step's input, and the sizes that it joined."""
    maker = lineage.maker_of(network, step, 0, -1)
    if maker is None or maker == INPUT or (made := network.steps[maker]).kind != "reshape":
        return None
    shape, size = made.input_shapes[0] or (), (made.output_shape or (0,))[-1]
    first = next((at for at in range(1, len(shape) - 1) if math.prod(shape[at:]) == size), None)
    return None if first is None else (made, shape[first:])


def lacks_flatten(network: Network, step: Step) -> bool:
    """Whether a linear layer is applied along the width of an image or a feature map."""
    shape = step.input_shapes[0] or ()
    if step.kind != "linear" or len(shape) < 3:
        return False
    is_image = len(shape) > 3 and lineage.maker_of(network, step, 0, -1) == INPUT
    fits_flat = isinstance(step.fault, WrongSize) and math.prod(shape[1:]) == step.fault.expected
    return is_image or fits_flat or -1 in spatial_dims(network, step)


def rests_on_size(network: Network, step: Step) -> bool:
    """False where no other height or width of the input could fix the failure."""
    match fault := step.fault:
        case ShapeMismatch():
            if mismatched_dims(network, step, fault)[1] or missing_axes(step, fault):
                return False
            has_constant = any(step.inputs[number] is None for number in fault.numbers)
            return (
                has_constant
                or not lineage.parting(network, step, fault, fault.dims[0]).is_far_apart
            )
        case WrongSize():
            along_time = len(step.input_shapes[0] or ()) == 3 and lacks_flatten(network, step)
            return along_time or flattened(network, step) is not None
        case BadReshape():
            return fault.reshape.wanted[:1] in ((-1,), (step.input_shapes[0] or ())[:1])
        case WrongOutput():
            shortfall = outputs.shortfall(network, step, fault)
            # A map that the script wrote as its target would have to change with the input.
            has_own_map = None in step.inputs and math.prod((step.input_shapes[-1] or ())[1:]) > 1
            return bool(shortfall and shortfall.is_only_spatial) and not has_own_map
        case Placeholder():
            return False
        case TooSmall() | UnsuitedSize():
            return True
        case _:
            return not (step.operation or step.error)
