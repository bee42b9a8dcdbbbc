"""Seeded calls of MindSpore's layers, a quarter of them with a mistake. See calls.py."""

from .calls import written

_MODES = ["same", "valid", "pad", "pad"]


def _each(dice, rank, low, high):
    """One number for all axes, or one for each."""
    return dice.randint(low, high) if rank == 1 or dice.chance(0.4) else dice.each(rank, low, high)


def _sides(dice, count, high):
    return dice.randint(0, high) if dice.chance(0.4) else dice.each(count, 0, high)


def _full(value, rank):
    return value if isinstance(value, tuple) else (value,) * rank


def _misspelt(dice, value):
    if isinstance(value, str):
        return dice.choice([value.swapcase(), "zeros"])
    if isinstance(value, bool | None):
        return dice.choice([not value, 1])
    if isinstance(value, tuple):
        return dice.choice([list(value), value[:1], (*value, 1), (*value, 1, 1), (0, *value[1:])])
    return dice.choice([0, -1, float(value), int(value), (value,), (value, value), [value], 5])


def _case(dice, name, keywords, shape, tensors="", **others):
    """With one mistake at times: in an argument, in the input's rank or size, or in its dtype."""
    mistake = dice.random()
    if mistake < 0.17:
        key = dice.choice([key for key in keywords if "channel" not in key and "group" not in key])
        keywords = keywords | {key: _misspelt(dice, keywords[key])}
    elif mistake < 0.22:
        shape = dice.choice([shape[1:], shape[1:], (1, *shape), shape[2:], (0, *shape[1:])])
    elif mistake < 0.24:
        shape = (shape[0], shape[1] + 1, *shape[2:])
    elif mistake < 0.32:
        others["dtype"] = dice.choice(["float16", "float64", "int32", "int64", "uint8", "int8"])
    call = written(f"mindspore.{name}", *filter(None, [tensors]), **keywords)
    return {"call": call, "shape": shape, **others}


def _sizes(dice, rank):
    return dice.each(rank, 1 if dice.chance(0.2) else 3, (0, 12, 7, 4)[rank])


def convolution(dice):
    rank, form = dice.randint(1, 3), dice.choice(["nn", "nn", "function", "primitive"])
    groups = dice.choice([1, 1, 2])
    inputs, outputs = groups * dice.randint(1, 2), groups
    kernel, mode = _each(dice, rank, 1, 3), dice.choice(_MODES)
    shape = (1, inputs, *_sizes(dice, rank))
    tensors = {"weight": (outputs, inputs // groups, *_full(kernel, rank))}
    window = {"stride": _each(dice, rank, 1, 3), "dilation": _each(dice, rank, 1, 2)}
    window |= {"pad_mode": mode} if mode != "same" or dice.chance(0.5) else {}
    padded, has_bias = mode == "pad" or dice.chance(0.04), dice.chance(0.4)
    sides = (_sides(dice, 2 * rank, 2) if rank > 1 else dice.randint(0, 2)) if padded else 0
    if form == "primitive" and rank > 1:
        keywords = {"out_channel": outputs, "kernel_size": kernel, "pad": sides, "group": groups}
        return _case(dice, f"ops.Conv{rank}D", keywords | window, shape, **tensors)
    tensors |= {"bias": (outputs,)} if has_bias else {}
    if form == "function":
        keywords = {"padding": _each(dice, rank, 0, 2) if padded else 0, "groups": groups}
        given = "x, w, b" if has_bias else "x, w"
        return _case(dice, f"ops.conv{rank}d", keywords | window, shape, given, **tensors)
    keywords = {"in_channels": inputs, "out_channels": outputs, "kernel_size": kernel}
    keywords |= window | {"padding": sides, "group": groups, "has_bias": has_bias}
    return _case(dice, f"nn.Conv{rank}d", keywords, shape, **tensors)


def transposed(dice):
    rank, groups = dice.choice([1, 2, 2, 3]), dice.choice([1, 1, 2])
    inputs, outputs = groups * dice.randint(1, 2), groups
    kernel, mode, has_bias = _each(dice, rank, 1, 3), dice.choice(_MODES), dice.chance(0.4)
    keywords = {"in_channels": inputs, "out_channels": outputs, "kernel_size": kernel}
    dilation = _each(dice, rank, 1, 2)
    if rank == 3 and dice.chance(0.9):
        dilation = (1, *dice.each(2, 1, 2))
    keywords |= {"stride": _each(dice, rank, 1, 3), "pad_mode": mode, "dilation": dilation}
    keywords |= {"group": groups, "has_bias": has_bias}
    if mode == "pad" or dice.chance(0.04):
        keywords["padding"] = _sides(dice, 2 * rank, 1) if rank > 1 else dice.randint(0, 2)
    if rank > 1 and dice.chance(0.5 if mode == "pad" else 0.04):
        keywords["output_padding"] = _each(dice, rank, 0, 1)
    tensors = {"weight": (inputs, 1, *_full(kernel, rank))}
    tensors |= {"bias": (outputs,)} if has_bias else {}
    shape = (1, inputs, *dice.each(rank, 1, 5 - rank))
    return _case(dice, f"nn.Conv{rank}dTranspose", keywords, shape, **tensors)


def pool(dice):
    rank, kind = dice.randint(1, 3), dice.choice(["Max", "Avg"])
    form = dice.choice(["nn", "nn", "function", "primitive"])
    kernel, stride = _each(dice, rank, 1, 4 - (rank == 3)), _each(dice, rank, 1, 3)
    mode, shape = dice.choice(_MODES), (1, dice.randint(1, 2), *_sizes(dice, rank))
    is_function = form == "function" and (rank > 1 or kind == "Avg")
    padded = mode == "pad" or is_function or dice.chance(0.04)
    pads = dice.pads(_full(kernel, rank)) if padded else (0,) * rank
    padding = pads if rank > 1 and padded and dice.chance(0.6) else min(pads)
    sides = tuple(dice.randint(0, pad + dice.chance(0.2)) for pad in pads for _ in "ab")
    keywords = {"kernel_size": kernel, "stride": stride, "pad_mode": mode, "padding": padding}
    keywords["ceil_mode"] = dice.chance(0.6 if padded or kind == "Avg" else 0.05)
    if kind == "Max" and (padded or dice.chance(0.04)) and dice.chance(0.7):
        keywords |= {"dilation": _each(dice, rank, 1, 2), "return_indices": dice.chance(0.4)}
    if kind == "Avg" and dice.chance(0.6):
        keywords["count_include_pad"] = dice.chance(0.5)
    if kind == "Avg" and rank > 1 and dice.chance(0.15):
        keywords["divisor_override"] = dice.choice([0, 1, 3, 7])
    if is_function:
        del keywords["pad_mode"]
        if dice.chance(0.3):
            del keywords["stride"]
        if kind == "Avg" and isinstance(padding, tuple):
            keywords["padding"] = sides
        return _case(dice, f"ops.{kind.lower()}_pool{rank}d", keywords, shape, "x")
    if form != "primitive" or rank == 1:
        return _case(dice, f"nn.{kind}Pool{rank}d", keywords, shape)
    window = {"kernel_size": kernel, "strides": stride, "pad_mode": mode}
    if rank == 2:
        window["pad_mode"] = dice.choice(["same", "valid", "SAME"])
        return _case(dice, f"ops.{kind}Pool", window, shape)
    sides = sides if padded else 0
    if kind == "Max":
        window |= {"pad_list": sides, "ceil_mode": keywords["ceil_mode"] or None}
    else:
        options = ("ceil_mode", "count_include_pad", "divisor_override")
        window |= {"pad": sides} | {name: keywords[name] for name in options if name in keywords}
    return _case(dice, f"ops.{kind}Pool3D", window, shape)


def adaptive(dice):
    rank, kind = dice.randint(1, 3), dice.choice(["Max", "Avg"])
    size, shape = _each(dice, rank, 1, 4), (1, dice.randint(1, 2), *_sizes(dice, rank))
    if isinstance(size, tuple) and dice.chance(0.2):
        size = (None, *size[1:])
    keywords = {"output_size": size}
    if kind == "Max" and rank > 1:
        keywords["return_indices"] = dice.chance(0.4)
    elif rank > 1 and dice.chance(0.3):
        return _case(dice, f"ops.AdaptiveAvgPool{rank}D", keywords, shape)
    if dice.chance(0.5):
        return _case(dice, f"nn.Adaptive{kind}Pool{rank}d", keywords, shape)
    return _case(dice, f"ops.adaptive_{kind.lower()}_pool{rank}d", keywords, shape, "x")


def pad(dice):
    rank, form = dice.randint(1, 3), dice.choice(["Pad", "function", "function", "module"])
    shape = (1, dice.randint(1, 2), *_sizes(dice, rank))
    flat = dice.each(2 * rank, -dice.chance(0.3), 3 - (rank == 3))
    if form == "Pad":
        leading = ((0, 0), (0, int(dice.chance(0.1))))
        keywords = {"paddings": (*leading, *zip(flat[::2], flat[1::2], strict=True))}
        if dice.chance(0.2):
            return _case(dice, "ops.Pad", keywords, shape)
        keywords["mode"] = dice.choice(["CONSTANT", "REFLECT", "SYMMETRIC"])
        return _case(dice, "nn.Pad", keywords, shape)
    shape = shape[dice.chance(0.15) :] if rank > 1 or form == "function" else shape
    shape = shape if len(shape) > 2 else (1, *shape)
    if form == "function":
        mode = dice.choice(["constant", "reflect", "replicate", "circular"])
        value = 7 if dice.chance(0.6 if mode == "constant" else 0.03) else None
        flat = flat[: dice.choice([2, 4])] if dice.chance(0.15) else flat
        return _case(dice, "ops.pad", {"padding": flat, "mode": mode, "value": value}, shape, "x")
    kind = dice.choice(["Constant", "Reflection", "Replication", *["Zero"] * (rank == 2)])
    keywords = {"padding": dice.choice([flat, flat, 1])}
    keywords |= {"value": 2.5} if kind == "Constant" else {}
    return _case(dice, f"nn.{kind}Pad{rank}d", keywords, shape)


def _resizing(dice, rank, modes):
    linear = ("linear", "bilinear", "trilinear")[rank - 1]
    mode = dice.choice([linear, linear, *modes, *["bicubic"] * (rank == 2)])
    keywords = {"size": _each(dice, rank, 1, 9 - 2 * (rank == 3))}
    if dice.chance(0.5):
        keywords = {"scale_factor": dice.choice([2.0, 2.0, 0.5, 1.5, 0.7, 1.1, 2])}
        keywords |= {"recompute_scale_factor": True} if dice.chance(0.5) else {}
    if dice.chance(0.03 if mode in modes else 0.7):
        keywords["align_corners"] = dice.chance(0.5)
    return keywords | {"mode": mode}


def resize(dice):
    rank = dice.randint(1, 3)
    shape = (1, 1, *_sizes(dice, rank))
    if rank == 2 and dice.chance(0.2):
        keywords = {"size": dice.each(2, 1, 9), "align_corners": dice.chance(0.5)}
        return _case(dice, "ops.ResizeNearestNeighbor", keywords, shape)
    keywords = _resizing(dice, rank, ["nearest", "nearest", "nearest-exact", "area"])
    if dice.chance(0.5):
        return _case(dice, "nn.Upsample", keywords, shape)
    return _case(dice, "ops.interpolate", keywords, shape, "x")


def mint(dice):
    """PyTorch's spelling. A CPU has kernels for few of these, but infers the shapes of all."""
    kinds = ["Conv", "Conv", "ConvTranspose", "MaxPool", "AvgPool", "Adaptive", "pad", "resize"]
    rank, kind = dice.randint(1, 3), dice.choice(kinds)
    rank = 2 if kind in ("ConvTranspose", "MaxPool") else rank
    shape, as_module = (1, 2, *_sizes(dice, rank)), dice.chance(0.5)
    kernel, others, given = _each(dice, rank, 1, 3), {}, "x"
    keywords = {"stride": _each(dice, rank, 1, 3), "padding": dice.pads(_full(kernel, rank))}
    name, function = f"{kind}{rank}d", f"{kind[:3].lower()}_pool{rank}d"
    if "Conv" in kind:
        keywords |= {"dilation": _each(dice, rank, 1, 2), "groups": dice.randint(1, 2)}
        function, given = f"conv{'_transpose' * (kind != 'Conv')}{rank}d", "x, w, b"
        others = {"weight": (2, 2 // keywords["groups"], *_full(kernel, rank)), "bias": (2,)}
        if kind != "Conv":
            keywords["output_padding"] = _each(dice, rank, 0, 1)
        elif dice.chance(0.3):
            keywords |= {"padding": dice.choice(["same", "valid"]), "stride": 1 + dice.chance(0.1)}
        if as_module:
            keywords = {"in_channels": 2, "out_channels": 2, "kernel_size": kernel} | keywords
    elif "Pool" in kind:
        keywords |= {"kernel_size": kernel, "ceil_mode": dice.chance(0.6)}
        keywords |= {"dilation": _each(dice, rank, 1, 2)} if kind == "MaxPool" else {}
    elif kind == "Adaptive":
        kind = dice.choice(["Avg", "Max"]) if rank < 3 else "Avg"
        name, function = f"Adaptive{kind}Pool{rank}d", f"adaptive_{kind.lower()}_pool{rank}d"
        keywords = {"output_size": _each(dice, rank, 1, 4)}
    elif kind == "pad":
        flat = dice.each(2 * rank, -dice.chance(0.3), 2)
        kind = dice.choice(["Zero", "Constant", "Reflection", "Replication"])
        name, function = f"{kind}Pad{rank}d", "pad"
        keywords = {"padding": flat} | ({"value": 2.5} if kind == "Constant" else {})
        if not as_module:
            mode = dice.choice(["constant", "reflect", "replicate", "circular"])
            keywords = {"pad": flat, "mode": mode}
    else:
        name, function, keywords = "Upsample", "interpolate", _resizing(dice, rank, ["nearest"])
    if as_module:
        return _case(dice, f"mint.nn.{name}", keywords, shape, **others)
    return _case(dice, f"mint.nn.functional.{function}", keywords, shape, given, **others)


GENERATORS = [convolution, transposed, pool, adaptive, pad, resize, mint]
