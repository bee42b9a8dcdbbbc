"""Crops and resampling that are no operators of the dialects: torchvision's, and by a grid."""

from typing import Any

from stridelens.ops.graph.arguments import Dims, Floats, Sizes, covered, require
from stridelens.ops.graph.tensors import Tensor
from stridelens.ops.libraries.declare import layer, operation

from .elementwise import same_dtype

_FUNCTIONS, _CLASSES = "torchvision.transforms.functional", "torchvision.transforms"


@operation(_FUNCTIONS, "center_crop", "resize")
def center_crop(img: Tensor, output_size: Dims) -> Tensor:
    covered(img.rank > 1 and len(output_size) < 3 and min(output_size) > 0)
    return img.like((*img.sizes[:-2], *(output_size * 2)[:2]), strides=None)


@layer(_CLASSES, "CenterCrop", "size", "resize")
def center_crop_layer(img: Tensor, size: Dims) -> Tensor:
    return center_crop(img, size)


@operation(_FUNCTIONS, "resize", "resize", "antialias=True")
@layer(_CLASSES, "Resize", "size, interpolation=None, max_size=None, antialias=True", "resize")
def resize_image(
    img: Tensor, size: Dims, interpolation: Any = None, max_size: Any = None
) -> Tensor:
    """One number is the new shorter side."""
    covered(img.rank in (3, 4) and max_size is None and min(size + img.sizes) > 0)
    *leading, height, width = img.sizes
    if len(size) == 1:
        size = tuple(size[0] * side // min(height, width) for side in (height, width))
    height, width = size
    return img.like((*leading, height, width), strides=None)


@operation("F", "affine_grid", also="align_corners=None")
def affine_grid(theta: Floats, size: Sizes) -> Tensor:
    batch, _, *sizes = size
    covered(len(sizes) in (2, 3) and min(size) > 0)
    expected = (batch, len(sizes), len(sizes) + 1)
    cause = f"The matrices must be {expected}, not {theta.shape}"
    require(theta.sizes[1:] == expected[1:], cause, "ValueError")
    require(theta.sizes == expected, cause)
    return theta.like((batch, *sizes, len(sizes)))


@operation("F", "grid_sample", "resize", "align_corners=None")
def grid_sample(
    input: Floats, grid: Floats, mode: str = "bilinear", padding_mode: str = "zeros"
) -> Tensor:
    shape, places = input.sizes, grid.sizes
    covered(mode in ("bilinear", "nearest", *["bicubic"] * (input.rank == 4)) and 0 not in shape)
    covered(padding_mode in ("zeros", "border", "reflection"))
    fits = input.rank == grid.rank in (4, 5) and (places[0], places[-1]) == (
        shape[0],
        input.rank - 2,
    )
    require(fits, f"The grid {places} does not fit the input {shape}")
    same_dtype(input, grid)
    return input.like((*shape[:2], *places[1:-1]))
