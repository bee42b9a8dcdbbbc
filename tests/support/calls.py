"""Seeded random calls for each framework, valid and not. Nothing here knows stridelens."""

import math
import random
from types import SimpleNamespace

import numpy as np


def tensors(case):
    """Small integers with many ties, so that sums are exact and indices are tested."""
    rng = random.Random(case["call"])
    found = {}
    for name in ("x", "weight", "bias", "pointwise"):
        key = "shape" if name == "x" else name
        if key in case:
            values = [float(rng.randint(-4, 6)) for _ in range(math.prod(case[key]))]
            if name == "x" and case.get("special"):
                specials = [math.nan, -math.inf, -math.inf]
                values = [rng.choice(specials) if rng.random() < 0.3 else v for v in values]
            dtype = case.get("dtype", "float32")
            values = np.abs(values) if dtype == "uint8" else np.array(values)
            found[name] = values.astype(dtype).reshape(case[key])
    if "pointwise" in found:
        found["weight"] = (found["weight"], found.pop("pointwise"))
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
    case = _keras_layer(dice)
    if dice.chance(0.15):
        case["dtype"] = dice.choice(["float64", "float16", "uint8", "int32"])
    return case


def _keras_layer(dice):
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
            widths = ((0, 0), *pairs, (0, 0))
            if rank == 1 and dice.chance(0.5):
                widths = dice.choice([pairs[0], pairs, pairs[0][:1], pairs[0][0]])
            return case | {"call": written("keras.ops.pad", "x", widths, mode=mode)}
        name = f"keras.layers.{dice.choice(['ZeroPadding', 'Cropping'])}{rank}D"
        return case | {"call": written(name, pairs[0] if rank == 1 else pairs)}
    if rank == 3:
        # A longer stride would make the result depend on whether TensorFlow uses oneDNN.
        keywords["strides"] = tuple(
            min(s, k + 1) for s, k in zip(keywords["strides"], kernel, strict=True)
        )
    if "Pooling" in kind:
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


def _depthwise(dice):
    rank, channels, multiplier = dice.randint(1, 2), dice.randint(1, 3), dice.randint(1, 2)
    kernel, padding = dice.each(rank, 1, 3), dice.choice(["valid", "same"])
    keywords = {"padding": padding, "depth_multiplier": multiplier}
    if dice.chance(0.3):
        keywords["dilation_rate"] = dice.each(rank, 1, 2)
    else:
        keywords["strides"] = dice.each(rank, 1, 2) if dice.chance(0.1) else dice.randint(1, 3)
    shape = (1, *dice.each(rank, 3, 6), channels)
    if dice.chance(0.2):
        keywords["data_format"], shape = "channels_first", (1, channels, *shape[1:-1])
    case = {"shape": shape, "weight": (*kernel, channels, multiplier)}
    if dice.chance(0.5):
        call = written(f"keras.layers.DepthwiseConv{rank}D", kernel, **keywords)
        return case | {"call": call, "bias": (channels * multiplier,)}
    call = written(f"keras.layers.SeparableConv{rank}D", 2, kernel, activation="relu", **keywords)
    return case | {"call": call, "pointwise": (*[1] * rank, channels * multiplier, 2), "bias": (2,)}


def tensorflow_layer(dice):
    """Keras's depthwise and separable layers, and tf.nn's functions."""
    if dice.chance(0.5):
        return _depthwise(dice)
    name, kernel = dice.choice(["conv2d", "conv2d", "max_pool2d", "avg_pool2d"]), dice.each(2, 1, 3)
    first, sizes = dice.chance(0.2), dice.each(2, 5, 7)

    def placed(spatial, other):
        return [other, other, *spatial] if first else [other, *spatial, other]

    def spelled(pair):
        return dice.choice([list(pair), placed(pair, 1), placed(pair, 1)])

    padding = dice.choice(["SAME", "SAME", "VALID", "same"])
    if name != "avg_pool2d" and not (first and name != "conv2d") and dice.chance(0.3):
        padding = placed([[dice.randrange(k), dice.randrange(k)] for k in kernel], [0, 0])
    keywords = {"strides": dice.choice([2, spelled(dice.each(2, 1, 3))]), "padding": padding}
    keywords |= {"data_format": "NCHW"} if first else {}
    case = {"shape": (1, 2, *sizes) if first else (1, *sizes, 2)}
    if name != "conv2d":
        return case | {"call": written(f"tf.nn.{name}", "x", spelled(kernel), **keywords)}
    keywords |= {"dilations": spelled(dice.each(2, 1, 2))} if dice.chance(0.3) else {}
    weight = (*kernel, 2 if first else dice.randint(1, 2), 2)
    return case | {"call": written("tf.nn.conv2d", "x, w", **keywords), "weight": weight}


def _onnx_pad(dice, rank):
    shape = (1, dice.randint(1, 2), *dice.each(rank, 3, 5 - (rank == 3)))
    mode = dice.choice(["constant", "reflect", "edge", "wrap"])
    pads = list(dice.each(2 * rank, -1, 2 - (rank == 3)))
    keywords = {"pads": [0, 0, *pads[:rank], 0, 0, *pads[rank:]], "mode": mode}
    if dice.chance(0.4):
        keywords |= {"pads": pads, "axes": list(range(-rank, 0))}
    if dice.chance(0.3):
        keywords["constant_value"] = 7
    return {"shape": shape}, keywords


def _onnx_window(dice, rank, kind):
    kernel = list(dice.each(rank, 1, 3))
    case, keywords = {"shape": (1, 2, *dice.sizes(rank))}, {"kernel_shape": kernel}
    if dice.chance(0.85):
        keywords["strides"] = list(dice.each(rank, 1, 3))
    if dice.chance(0.35):
        keywords["dilations"] = list(dice.each(rank, 1, 2))
    if dice.chance(0.45):
        keywords["auto_pad"] = dice.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
    elif dice.chance(0.8):
        keywords["pads"] = [dice.randint(0, k - dice.chance(0.95)) for k in kernel * 2]
    if "Pool" in kind:
        own = ["return_indices", "storage_order"] if kind == "MaxPool" else ["count_include_pad"]
        return case, keywords | {flag: 1 for flag in ("ceil_mode", *own) if dice.chance(0.45)}
    keywords["group"] = groups = dice.randint(1, 2)
    case["weight"] = (2, 2 // groups, *kernel)
    case |= {"bias": (2,)} if dice.chance(0.3) else {}
    if dice.chance(0.3):
        del keywords["kernel_shape"]
    if kind == "ConvTranspose":
        sizes, strides = dice.each(rank, 1, 5 - rank), keywords.get("strides", [1] * rank)
        case["shape"] = (1, 2, *sizes)
        if dice.chance(0.4):
            keywords["output_padding"] = [dice.randint(0, s - dice.chance(0.9)) for s in strides]
        if dice.chance(0.25):
            rows = zip(sizes, strides, kernel, strict=True)
            wanted = [max(1, (n - 1) * s + k + dice.randint(-2, 2)) for n, s, k in rows]
            keywords["output_shape"] = [1, 2] * dice.chance(0.1) + wanted
            keywords.pop("pads", None)
    return case, keywords


def onnx_node(dice):
    """Every attribute and opset, with a few faults."""
    rank = dice.randint(1, 3)
    kind = dice.choice(["MaxPool", "AveragePool", "Conv", "ConvTranspose", "Pad"])
    case, keywords = _onnx_pad(dice, rank) if kind == "Pad" else _onnx_window(dice, rank, kind)
    if dice.chance(0.5):
        keywords["opset"] = dice.randint(7, 26)
    if dice.chance(0.2):
        case["dtype"] = dice.choice(["float64", "float16", "int8", "uint8", "int32"])
    if dice.chance(0.08):
        faults = {"strides": [0] * rank, "dilations": [1] * (rank + 1), "pads": [1], "size": 2}
        faults |= {"kernel_shape": [2] * (rank + 1), "group": 3, "auto_pad": "SAME"}
        name = dice.choice(sorted(faults))
        keywords[name] = faults[name]
    elif "auto_pad" in keywords and dice.chance(0.04):
        keywords["pads"] = [0] * (2 * rank - 1) + [
            dice.randint(0, keywords.get("kernel_shape", [1])[-1] > 1)
        ]
    return case | {"call": written(f"onnx.{kind}", **keywords)}


def channels_of(layer):
    return (layer.groups, layer.groups)


def as_torch(layer):
    rank, padding = len(layer.kernel), tuple(low for low, _ in layer.pads)
    window = (layer.kernel, layer.stride, padding)
    if layer.kind == "max":
        return written(f"nn.MaxPool{rank}d", *window, layer.dilation, ceil_mode=layer.ceil)
    if layer.kind == "average":
        divisor = [layer.divisor] if layer.divisor else []
        return written(f"nn.AvgPool{rank}d", *window, layer.ceil, layer.counts, *divisor)
    options = {"dilation": layer.dilation, "groups": layer.groups, "bias": False}
    if layer.kind == "conv":
        return written(f"nn.Conv{rank}d", *channels_of(layer), *window, **options)
    options["output_padding"] = layer.output_padding
    return written(f"nn.ConvTranspose{rank}d", *channels_of(layer), *window, **options)


def as_onnx(layer, **changed):
    pads = [pair[side] for side in (0, 1) for pair in layer.pads]
    keywords = {"kernel_shape": list(layer.kernel), "strides": list(layer.stride), "pads": pads}
    keywords["dilations"] = list(layer.dilation)
    name, own = {
        "max": ("MaxPool", {"ceil_mode": int(layer.ceil)}),
        "average": (
            "AveragePool",
            {"ceil_mode": int(layer.ceil), "count_include_pad": int(layer.counts)},
        ),
        "conv": ("Conv", {"group": layer.groups}),
        "transposed": (
            "ConvTranspose",
            {"group": layer.groups, "output_padding": list(layer.output_padding)},
        ),
    }[layer.kind]
    given = {key: value for key, value in (keywords | own | changed).items() if value is not None}
    return written(f"onnx.{name}", **given)


def plain_layer(dice):
    """A pool or a convolution as plain numbers, to ask every system about."""
    rank, kind = dice.randint(1, 3), dice.choice(["max", "average", "conv", "transposed"])
    kernel, stride = dice.each(rank, 1, 4 - (rank > 1)), dice.each(rank, 1, 3)
    pools, dilated, uneven = kind in ("max", "average"), dice.chance(0.3), dice.chance(0.3)
    lows = [dice.randint(0, k // 2 + dice.chance(0.06)) for k in kernel]
    layer = SimpleNamespace(
        kind=kind,
        kernel=kernel,
        stride=stride,
        dilation=dice.each(rank, 1, 1 + dilated),
        pads=[(low, dice.randint(0, 1) if uneven else low) for low in lows],
        ceil=pools and dice.chance(0.7),
        counts=dice.chance(0.5),
        divisor=None,
        groups=1 if pools else dice.choice([1, 1, 2]),
        output_padding=(0,) * rank,
    )
    sizes = dice.each(rank, 2, (0, 9, 6, 4)[rank])
    case = {"shape": (1, layer.groups, *sizes), "layer": layer}
    if kind == "transposed":
        case["shape"] = (1, layer.groups, *dice.each(rank, 2, (0, 4, 3, 2)[rank]))
        if dice.chance(0.4):
            layer.output_padding = tuple(dice.randrange(s) for s in stride)
    if not pools:
        case["weight"] = (layer.groups, 1, *kernel)
    if uneven or (dilated and kind == "average"):
        return case | {"call": as_onnx(layer)}
    if kind == "average" and rank > 1 and dice.chance(0.25):
        layer.divisor = 5
    return case | {"call": as_torch(layer)}


def cases(generator, count, seed=0):
    dice = Dice(f"{generator.__name__} {seed}")
    return [generator(dice) for _ in range(count)]
