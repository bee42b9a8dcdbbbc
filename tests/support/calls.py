"""Seeded random calls for each framework, valid and not. Nothing here knows stridelens."""

import math
import random

import numpy as np


def tensors(case):
    """Small integers with many ties, so that sums are exact and indices are tested."""
    rng = random.Random(case["call"])
    found = {}
    for name, key in (("x", "shape"), ("weight", "weight"), ("bias", "bias")):
        if key in case:
            values = [float(rng.randint(-4, 6)) for _ in range(math.prod(case[key]))]
            if name == "x" and case.get("special"):
                specials = [math.nan, -math.inf, -math.inf]
                values = [rng.choice(specials) if rng.random() < 0.3 else v for v in values]
            dtype = case.get("dtype", "float32")
            values = np.abs(values) if dtype == "uint8" else np.array(values)
            found[name] = values.astype(dtype).reshape(case[key])
    return found


class Dice(random.Random):
    def each(self, rank, low, high):
        return tuple(self.randint(low, high) for _ in range(rank))

    def sizes(self, rank):
        return self.each(rank, 1, (0, 12, 7, 4)[rank])

    def chance(self, probability):
        return self.random() < probability

    def leading(self, channels):
        return self.choice([(channels,), (1, channels), (1, channels), (2, channels)])

    def pads(self, kernel):
        return tuple(self.randint(0, k // 2 + self.chance(0.05)) for k in kernel)


def written(name, *args, **keywords):
    named = (f"{key}={value!r}" for key, value in keywords.items())
    return f"{name}({', '.join([*map(str, args), *named])})"


def torch_pool(dice):
    rank, kind = dice.randint(1, 3), dice.choice(["max", "avg"])
    kernel = dice.each(rank, 1, 4 - (rank == 3))
    keywords = {"padding": dice.pads(kernel), "ceil_mode": dice.chance(0.7)}
    if dice.chance(0.8):
        keywords["stride"] = dice.each(rank, 1, 4)
    if kind == "max":
        keywords |= {"dilation": dice.each(rank, 1, 2), "return_indices": dice.chance(0.5)}
    else:
        keywords["count_include_pad"] = dice.chance(0.5)
        if rank > 1 and dice.chance(0.2):
            keywords["divisor_override"] = dice.choice([-2, 0, 1, 3, 7])
    head = (
        (f"F.{kind}_pool{rank}d", "x") if dice.chance(0.5) else (f"nn.{kind.title()}Pool{rank}d",)
    )
    case = {
        "call": written(*head, kernel, **keywords),
        "shape": (*dice.leading(1), *dice.sizes(rank)),
    }
    if dice.chance(0.3):
        return case | {
            "dtype": dice.choice(["int64", "int64", "int32", "uint8", "float64", "float16"])
        }
    return case | {"special": dice.chance(0.3)}


def torch_pad(dice):
    rank = dice.randint(1, 3)
    pads, shape = dice.each(2 * rank, -1, 3 - (rank == 3)), (*dice.leading(1), *dice.sizes(rank))
    if dice.chance(0.3):
        kind = dice.choice(["Zero", "Constant", "Reflection", "Replication", "Circular"])
        value = [2.5] * (kind == "Constant")
        return {
            "call": written(f"nn.{kind}Pad{rank}d", dice.choice([pads, 1]), *value),
            "shape": shape,
        }
    mode = dice.choice(["constant", "reflect", "replicate", "circular"])
    value = 7 if dice.chance(0.6 if mode == "constant" else 0.03) else None
    pads = pads + dice.each(2, 0, 1) if dice.chance(0.1) else pads
    return {"call": written("F.pad", "x", pads, mode=mode, value=value), "shape": shape}


def _channels(dice):
    groups = dice.choice([1, 1, 2])
    return groups, groups * dice.randint(1, 2), groups


def torch_conv(dice):
    rank, transposed = dice.randint(1, 3), dice.chance(0.4)
    groups, inputs, outputs = _channels(dice)
    kernel, shape = dice.each(rank, 1, 3), (1, inputs, *dice.sizes(rank))
    keywords = {"stride": dice.each(rank, 1, 3), "padding": dice.each(rank, 0, 2 - (rank == 3))}
    keywords |= {"dilation": dice.each(rank, 1, 2), "groups": groups}
    if transposed:
        keywords["output_padding"] = dice.each(rank, 0, 1)
        shape = (1, inputs, *dice.each(rank, 1, 5 - rank))
    elif dice.chance(0.3):
        keywords |= {"padding": dice.choice(["same", "valid"]), "stride": 1 + dice.chance(0.1)}
    pair = (inputs, outputs // groups) if transposed else (outputs, inputs // groups)
    case = {"shape": shape[dice.chance(0.2) :], "weight": (*pair, *kernel), "bias": (outputs,)}
    if dice.chance(0.4):
        return case | {
            "call": written(f"F.conv{'_transpose' * transposed}{rank}d", "x, w, b", **keywords)
        }
    if not transposed:
        keywords["padding_mode"] = dice.choice(["zeros", "reflect", "replicate", "circular"])
    call = written(f"nn.Conv{'Transpose' * transposed}{rank}d", inputs, outputs, kernel, **keywords)
    if transposed and dice.chance(0.3):
        rows = zip(
            shape[2:],
            kernel,
            *(keywords[k] for k in ("stride", "padding", "dilation")),
            strict=True,
        )
        sizes = tuple(
            (n - 1) * s - 2 * p + d * (k - 1) + dice.randint(1, 2) for n, k, s, p, d in rows
        )
        call += f"(x, output_size={sizes})"
    return case | {"call": call}


def mindspore_conv(dice):
    groups, inputs, outputs = _channels(dice)
    kernel, mode = dice.each(3, 1, 3), dice.choice(["valid", "same", "pad", "pad"])
    keywords = {
        "pad_mode": mode,
        "stride": dice.each(3, 1, 3),
        "dilation": (1, *dice.each(2, 1, 2)),
    }
    if mode == "pad" or dice.chance(0.05):
        keywords |= {
            "pad": dice.each(6, 0, 1),
            "output_padding": dice.choice([0, dice.each(3, 0, 1)]),
        }
    call = written(
        "mindspore.ops.Conv3DTranspose", inputs, outputs, kernel, group=groups, **keywords
    )
    return {"call": call, "shape": (1, inputs, *dice.each(3, 1, 2)), "weight": (inputs, 1, *kernel)}


def keras_layer(dice):
    rank, kind = (
        dice.randint(1, 3),
        dice.choice(["MaxPooling", "AveragePooling", "Conv", "Transpose", "pad"]),
    )
    kernel, channels = dice.each(rank, 1, 3), dice.randint(1, 2)
    case = {"shape": (1, *dice.sizes(rank), channels)}
    keywords = {"strides": dice.each(rank, 1, 3), "padding": dice.choice(["valid", "same"])}
    if kind == "pad":
        pairs = tuple(dice.each(2, 0, 2 - (rank == 3)) for _ in range(rank))
        if dice.chance(0.4):
            mode = dice.choice(["constant", "reflect", "symmetric"])
            return case | {
                "call": written("keras.ops.pad", "x", ((0, 0), *pairs, (0, 0)), mode=mode)
            }
        name = f"keras.layers.{dice.choice(['ZeroPadding', 'Cropping'])}{rank}D"
        return case | {"call": written(name, pairs[0] if rank == 1 else pairs)}
    if "Pooling" in kind:
        case["shape"] = (
            1,
            *(max(n, k) for n, k in zip(case["shape"][1:], kernel, strict=False)),
            channels,
        )
        return case | {"call": written(f"keras.layers.{kind}{rank}D", kernel, **keywords)}
    if dice.chance(0.3) and (kind == "Conv" or rank < 3):
        keywords |= {"strides": 1, "dilation_rate": 2}
    if dice.chance(0.3):
        keywords["activation"] = dice.choice(
            ["relu", "relu6", "leaky_relu", "elu", "sigmoid", "silu", "softplus", "tanh"]
        )
    if kind == "Conv":
        keywords["padding"] = "causal" if rank == 1 and dice.chance(0.4) else keywords["padding"]
        call = written(f"keras.layers.Conv{rank}D", 1, kernel, **keywords)
        return case | {"call": call, "weight": (*kernel, channels, 1), "bias": (1,)}
    if dice.chance(0.3):
        keywords["output_padding"] = dice.each(rank, int(keywords["padding"] == "same"), 1)
    call = written(f"keras.layers.Conv{rank}DTranspose", 1, kernel, **keywords)
    shape = (1, *dice.each(rank, 1, 5 - rank), channels)
    return {"call": call, "shape": shape, "weight": (*kernel, 1, channels), "bias": (1,)}


def onnx_node(dice):
    rank, kind = (
        dice.randint(1, 3),
        dice.choice(["MaxPool", "AveragePool", "Conv", "ConvTranspose", "Pad"]),
    )
    kernel, dilations = dice.each(rank, 1, 3), dice.each(rank, 1, 2)
    spans = [d * (k - 1) + 1 for k, d in zip(kernel, dilations, strict=True)]
    shape = (1, 2, *(span + dice.randint(0, 5 - rank) for span in spans))
    if kind == "Pad":
        mode = dice.choice(["constant", "reflect", "edge", "wrap"])
        pads, axes = list(dice.each(2 * rank, -1, 1)), list(range(-rank, 0))
        return {
            "call": written("onnx.Pad", pads=pads, axes=axes, mode=mode),
            "shape": (1, 1, *dice.each(rank, 4, 5)),
        }
    keywords = {"kernel_shape": list(kernel), "strides": list(dice.each(rank, 1, 3))}
    if dice.chance(0.3):
        # With auto_pad, ONNX Runtime is no judge of dilation or of a stride past the kernel.
        keywords |= {"auto_pad": dice.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])}
        keywords["strides"] = list(map(min, keywords["strides"], kernel))
    else:
        keywords |= {
            "pads": [dice.randint(0, k - 1) for k in kernel * 2],
            "dilations": list(dilations),
        }
    case = {"shape": shape}
    if "Pool" in kind:
        keywords["ceil_mode"] = int("pads" in keywords and dice.chance(0.6))
        flags = (
            ["count_include_pad"] if kind == "AveragePool" else ["return_indices", "storage_order"]
        )
        keywords |= {flag: dice.randint(0, 1) for flag in flags}
    else:
        keywords["group"] = dice.randint(1, 2)
        case["weight"] = (2, 2 // keywords["group"], *kernel) if kind == "Conv" else (2, 1, *kernel)
    if kind == "ConvTranspose":
        case["shape"] = (1, 2, *dice.each(rank, 2, 3))
        if "pads" in keywords:
            keywords["output_padding"] = [dice.randrange(s) for s in keywords["strides"]]
            keywords["pads"] = [min(pad, 1) for pad in keywords["pads"]]
    return case | {"call": written(f"onnx.{kind}", **keywords)}


def plain_pool(dice):
    """A 2-D pool that every system can at least be asked about."""
    kernel, kind = dice.each(2, 1, 4), dice.choice(["max", "avg"])
    layer = {"kind": kind, "kernel": kernel, "stride": dice.each(2, 1, 4)}
    layer |= {"padding": tuple(dice.randint(0, k // 2) for k in kernel), "ceil": dice.chance(0.8)}
    extra = {"count_include_pad": dice.chance(0.5)} if kind == "avg" else {}
    call = written(
        f"nn.{kind.title()}Pool2d",
        kernel,
        layer["stride"],
        layer["padding"],
        ceil_mode=layer["ceil"],
        **extra,
    )
    return {"call": call, "shape": (1, 1, *dice.each(2, 2, 7)), "layer": layer | extra}


def cases(generator, count, seed=0):
    dice = Dice(f"{generator.__name__} {seed}")
    return [generator(dice) for _ in range(count)]
