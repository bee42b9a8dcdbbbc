"""Seeded calls of adaptive, global and Lp pools, resizing, columns and unpooling."""

import math

from .calls import written


def _form(dice, module, function, *args, **keywords):
    if dice.chance(0.5):
        return written(f"nn.{module}", *args, **keywords)
    return written(f"F.{function}", "x", *args, **keywords)


def torch_adaptive(dice):
    rank, kind = dice.randint(1, 3), dice.choice(["Avg", "Max"])
    sizes = tuple(
        None if rank > 1 and dice.chance(0.15) else n for n in dice.each(rank, 1, 9 - rank)
    )
    size = dice.choice([sizes, sizes, dice.randint(1, 4), (2,) * (rank + dice.chance(0.1))])
    keywords = {"return_indices": dice.chance(0.5)} if kind == "Max" else {}
    call = _form(
        dice, f"Adaptive{kind}Pool{rank}d", f"adaptive_{kind.lower()}_pool{rank}d", size, **keywords
    )
    return {
        "call": call,
        "shape": (*dice.leading(2), *dice.sizes(rank)),
        "special": dice.chance(0.2),
    }


def torch_norm(dice):
    rank, power = dice.randint(1, 3), dice.choice([1, 2, 2, 4, 'float("inf")'])
    kernel = dice.each(rank, 1, 3) if rank > 1 else dice.randint(1, 4)
    keywords = {"stride": dice.choice([None, dice.each(rank, 1, 3)]), "ceil_mode": dice.chance(0.6)}
    call = _form(dice, f"LPPool{rank}d", f"lp_pool{rank}d", power, kernel, **keywords)
    return {"call": call, "shape": (*dice.leading(2), *dice.sizes(rank))}


def torch_resize(dice):
    rank = dice.randint(1, 3)
    linear = ["linear", "bilinear", "trilinear"][rank - 1]
    mode = dice.choice(
        ["nearest", "nearest-exact", "area", linear, linear, "bicubic" if rank == 2 else linear]
    )
    mode = "bilinear" if dice.chance(0.03) else mode
    scales = tuple(
        dice.choice([0.4, 0.5, 0.75, 1, 1.1, 1.5, 1.7, 2, 2.1, 3, 1 / 3]) for _ in range(rank)
    )
    keywords = dice.choice(
        [
            {"size": dice.each(rank, 1, 16 // rank)},
            {"size": dice.randint(1, 6)},
            {"scale_factor": scales},
            {"scale_factor": scales[0], "recompute_scale_factor": dice.chance(0.5)},
        ]
    )
    if dice.chance(0.7 if "linear" in mode or mode == "bicubic" else 0.03):
        keywords["align_corners"] = dice.chance(0.5)
    call = _form(dice, "Upsample", "interpolate", mode=mode, **keywords)
    return {"call": call, "shape": (dice.randint(1, 2), 2, *dice.sizes(rank))}


def torch_columns(dice):
    size, kernel = dice.each(2, 1, 7), dice.each(2, 1, 3)
    keywords = {
        "dilation": dice.each(2, 1, 2),
        "padding": dice.each(2, 0, 1),
        "stride": dice.each(2, 1, 3),
    }
    if dice.chance(0.5):
        return {
            "call": _form(dice, "Unfold", "unfold", kernel, **keywords),
            "shape": (*dice.leading(2), *size),
        }
    rows = zip(size, kernel, *keywords.values(), strict=True)
    columns = math.prod(max(1, (n + 2 * p - d * (k - 1) - 1) // s + 1) for n, k, d, p, s in rows)
    shape = (*dice.leading(2 * math.prod(kernel) + dice.chance(0.05)), columns + dice.chance(0.05))
    return {"call": _form(dice, "Fold", "fold", size, kernel, **keywords), "shape": shape}


def onnx_placed(dice):
    rank, kind = dice.randint(1, 2), dice.choice(["Global", "LpPool", "Resize", "Resize"])
    shape = (1, 2, *dice.each(rank, 4, 8))
    if kind == "Global":
        name = dice.choice(["Average", "Max", "Lp"])
        power = {"p": dice.randint(1, 3)} if name == "Lp" else {}
        return {"call": written(f"onnx.Global{name}Pool", **power), "shape": shape}
    if kind == "LpPool":
        keywords = {
            "kernel_shape": list(dice.each(rank, 2, 3)),
            "strides": list(dice.each(rank, 1, 3)),
        }
        keywords |= {
            "pads": list(dice.each(2 * rank, 0, 1)),
            "ceil_mode": dice.randint(0, 1),
            "p": dice.randint(1, 3),
        }
        return {"call": written("onnx.LpPool", **keywords), "shape": shape}
    mappings = [
        "half_pixel",
        "half_pixel_symmetric",
        "pytorch_half_pixel",
        "align_corners",
        "asymmetric",
    ]
    keywords = {
        "mode": dice.choice(["nearest", "linear"]),
        "coordinate_transformation_mode": dice.choice(mappings),
        "nearest_mode": dice.choice(["round_prefer_floor", "round_prefer_ceil", "floor", "ceil"]),
    }
    scales = [1, 1, *(dice.choice([0.25, 0.5, 0.75, 1.5, 2, 3]) for _ in range(rank))]
    keywords |= dice.choice([{"scales": scales}, {"sizes": [1, 2, *dice.each(rank, 1, 12)]}])
    return {"call": written("onnx.Resize", **keywords), "shape": shape}


def keras_placed(dice):
    rank = dice.randint(1, 3)
    first = dice.chance(0.3)
    keywords = {"data_format": "channels_first"} if first else {}
    shape = (2, 2, *dice.sizes(rank)) if first else (2, *dice.sizes(rank), 2)
    if dice.chance(0.4):
        name = f"keras.layers.Global{dice.choice(['Max', 'Average'])}Pooling{rank}D"
        return {"call": written(name, keepdims=dice.chance(0.5), **keywords), "shape": shape}
    if rank == 1:
        return {"call": written("keras.layers.UpSampling1D", dice.randint(1, 3)), "shape": shape}
    keywords |= {"interpolation": dice.choice(["nearest", "bilinear"])} if rank == 2 else {}
    return {
        "call": written(
            f"keras.layers.UpSampling{rank}D", dice.each(rank, 1, 5 - rank), **keywords
        ),
        "shape": shape,
    }


TORCH = (torch_adaptive, torch_norm, torch_resize, torch_columns)
GENERATORS = (*TORCH, onnx_placed, keras_placed)
