"""Crops and resampling that are no operators of the dialects: torchvision's, and by a grid."""

from typing import Any

from stridelens.ops.graph.steps import Fault
from stridelens.ops.graph.tensors import Tensor

from .rule import FUNCTIONS, TRANSFORMS, declare, shape_of, wholes


@declare(TRANSFORMS, "center_crop", "resize")
@declare(TRANSFORMS, "CenterCrop", "resize", "size")
def center_crop(img: Tensor, output_size: Any = None, *, size: Any = None) -> Tensor:
    height, width = (wholes(output_size or size) * 2)[:2]
    return Tensor((*img.sizes[:-2], height, width), img.dtype, None)


@declare(TRANSFORMS, "resize", "resize")
@declare(TRANSFORMS, "Resize", "resize", "size interpolation max_size")
def resize_image(img: Tensor, size: Any, *_: Any, **others: Any) -> Tensor:
    """One number is the new shorter side."""
    *leading, height, width = img.sizes
    if len(wanted := wholes(size)) == 1 and others.get("max_size") is None:
        wanted = tuple(wanted[0] * side // min(height, width) for side in (height, width))
    height, width = wanted
    return Tensor((*leading, height, width), img.dtype, None)


@declare(FUNCTIONS, "affine_grid")
def affine_grid(theta: Tensor, size: Any, align_corners: Any = None) -> Tensor:
    batch, _, *sizes = wholes(size)
    if len(sizes) not in (2, 3):
        raise Fault("", f"The size {wholes(size)} is neither 4-D nor 5-D", "NotImplementedError")
    if theta.sizes[1:] != (len(sizes), len(sizes) + 1):
        expected = (batch, len(sizes), len(sizes) + 1)
        raise Fault("", f"The matrices must be {expected}, not {theta.sizes}", "ValueError")
    if theta.sizes[0] != batch:
        raise Fault("", f"There are {theta.sizes[0]} matrices for a batch of {batch}")
    return Tensor((batch, *sizes, len(sizes)), theta.dtype)


@declare(FUNCTIONS, "grid_sample", "resize")
def grid_sample(input: Tensor, grid: Any, *_: Any, **__: Any) -> Tensor:
    shape, places = input.sizes, shape_of(grid)
    fits = len(places) == len(shape) and (places[0], places[-1]) == (shape[0], len(shape) - 2)
    if len(shape) not in (4, 5) or not fits:
        raise Fault("", f"The grid {places} does not fit the input {shape}")
    return Tensor((*shape[:2], *places[1:-1]), input.dtype)
