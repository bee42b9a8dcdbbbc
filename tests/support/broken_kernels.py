"""Plain loops, as a C harness would have them, each able to make one realistic mistake.

They read a vector's "arguments" and tensors, never its call. Nothing here knows stridelens.
"""

import itertools
import math

import numpy as np

# For each operator: a bug, and words from the cause that `diff` should name, if it can name one.
BUGS = {
    "nn.MaxPool2d": {
        "pads with zero": "pad with 0, not −∞",
        "starts at zero": "starts at 0",
        "skips nan": "skip NaN",
        "ignores dilation": "ignore the dilation",
        "ignores padding": "windows are shifted one cell down and right",
        "starts one early": "windows are shifted one cell up and left",
        "swaps strides": "swap the axes' strides",
        "swaps kernel": "swap the axes' kernel sizes",
        "stride is kernel": "kernel size as the stride",
        "keeps the last window": "keep the last window",
        "ignores ceil_mode": "round the number of windows down",
        "reads item 0": "first batch item",
        "reads channel 0": "first channel",
        "channels last": "input and the output to be channels last",
        "row pitch is the height": None,
        "last tie wins": None,
        "checks > 0": "skip the input's first row and column",
        "checks < n - 1": "skip the input's last row and column",
        "misses the last column": "miss the last column of each window",
    },
    "nn.AvgPool2d": {
        "always counts padding": "divide by",
        "never counts padding": "divide by",
        "counts the overhang": "count the whole kernel",
        "ignores divisor_override": "ignore divisor_override",
        "never divides": "never divide",
        "divides as integers": "divide as integers",
        "clamps": "copies of the edge",
        "swaps pads": "padding",
        "divides by the width": "divide by 3, which is one side of the kernel, not by 9",
        "divides by one less": "divide by 8, not 9",
        "checks > 0": "bounds check of > 0",
    },
    "nn.Conv2d": {
        "flips": "kernel is flipped",
        "transposes the kernel": "read as (out, in, kW, kH)",
        "reads HWIO": "read as (kH, kW, in, out)",
        "swaps in and out": "read as (in, out, kH, kW)",
        "never sums channels": "do not sum over the input channels",
        "ignores groups": "ignore groups",
        "interleaves groups": "channels in turn",
        "forgets the bias": "leave out the bias",
        "adds the bias for each channel": "add the bias",
        "ignores dilation": "ignore the dilation",
        "swaps dilations": "swap the axes' dilations",
        "ignores padding_mode": "pad with zeros, not a reflection",
        "reflects with the edge": "repeats the edge",
        "pads the odd cell first": "windows are shifted",
        "checks > 0": "bounds check of > 0",
    },
    "nn.ConvTranspose2d": {
        "flips": "kernel is flipped",
        "ignores output_padding": "leave out the output padding",
        "ignores padding": "output is shifted",
        "swaps in and out": "read as (out, in, kH, kW)",
        "overwrites": None,
    },
}


def _misread(arguments, bug):
    a = dict(arguments)
    swapped = {"swaps strides": "stride", "swaps kernel": "kernel", "swaps dilations": "dilation"}
    for name in (
        ("pad_before", "pad_after") if bug == "swaps pads" else filter(None, [swapped.get(bug)])
    ):
        a[name] = a[name][::-1]
    return a | {
        "checks > 0": {"first": 1},
        "checks < n - 1": {"short": 1},
        "misses the last column": {"kernel": [a["kernel"][0], max(1, a["kernel"][1] - 1)]},
        "divides by the width": {"divisor_override": a["kernel"][1]},
        "divides by one less": {"divisor_override": math.prod(a["kernel"]) - 1},
        "ignores dilation": {"dilation": [1, 1]},
        "ignores padding": {"pad_before": [0, 0]},
        "starts one early": {"pad_before": [pad + 1 for pad in a["pad_before"]]},
        "pads the odd cell first": {"pad_before": a["pad_after"]},
        "stride is kernel": {"stride": a["kernel"]},
        "always counts padding": {"count_include_pad": 1},
        "never counts padding": {"count_include_pad": 0},
        "ignores divisor_override": {"divisor_override": 0},
        "ignores padding_mode": {"pad_mode": "constant"},
        "clamps": {"pad_mode": "replicate"},
        "reflects with the edge": {"pad_mode": a["pad_mode"].replace("reflect", "symmetric")},
    }.get(bug, {})


def _counts(a, sizes, bug):
    names = ("kernel", "stride", "dilation", "pad_before", "pad_after")
    for n, k, s, d, before, after in zip(sizes, *(a[name] for name in names), strict=True):
        room = n + before + after - d * (k - 1) - 1
        if not a["ceil_mode"] or bug == "ignores ceil_mode":
            yield room // s + 1
        else:
            last = math.ceil(room / s)
            yield last + (last * s < n + before or bug == "keeps the last window")


def _source(position, size, mode):
    """The input index that a position holds, or None."""
    if 0 <= position < size:
        return position
    mirrored = -position - 1 if position < 0 else 2 * size - 1 - position
    index = {
        "replicate": min(max(position, 0), size - 1),
        "circular": position % size,
        "symmetric": mirrored,
        "reflect": mirrored + (1 if position < 0 else -1),
    }.get(mode)
    return index if index is None else index % size


def _taps(a, window, sizes):
    """Each tap, its position, and the cell that it reads or None."""
    for tap in itertools.product(*map(range, a["kernel"])):
        at = [
            window[i] * a["stride"][i] - a["pad_before"][i] + tap[i] * a["dilation"][i]
            for i in (0, 1)
        ]
        cell = tuple(_source(at[i], sizes[i], a["pad_mode"]) for i in (0, 1))
        first, short = a.get("first", 0), a.get("short", 0)
        read = None not in cell and all(first <= cell[i] < sizes[i] - short for i in (0, 1))
        yield tap, at, cell if read else None


def _max(plane, a, window, bug):
    best, index = (0 if bug == "starts at zero" else -math.inf), None
    for _, _, cell in _taps(a, window, plane.shape):
        if cell is None:
            best = max(best, 0) if bug == "pads with zero" else best
            continue
        pitch = plane.shape[bug != "row pitch is the height"]
        value = plane.flat[(cell[0] * pitch + cell[1]) % plane.size]
        ties = value == best and (bug == "last tie wins" or index is None)
        if value > best or ties or (math.isnan(value) and bug != "skips nan"):
            best, index = value, cell[0] * plane.shape[1] + cell[1]
    return best, index or 0


def _average(plane, a, window, bug):
    total = counted = 0
    for _, at, cell in _taps(a, window, plane.shape):
        total += 0 if cell is None else plane[cell]
        padded = all(at[i] < plane.shape[i] + a["pad_after"][i] for i in (0, 1))
        counts = a["count_include_pad"] and (padded or bug == "counts the overhang")
        counted += bool(cell is not None or counts)
    mean = total / (1 if bug == "never divides" else a["divisor_override"] or counted or math.nan)
    return (np.trunc(mean) if bug == "divides as integers" else mean), 0


def _weight(w, bug):
    first, second, height, width = w.shape
    return {
        "flips": w[:, :, ::-1, ::-1],
        "transposes the kernel": w.reshape(first, second, width, height).swapaxes(2, 3),
        "reads HWIO": w.reshape(height, width, second, first).transpose(3, 2, 0, 1),
        "swaps in and out": w.reshape(second, first, height, width).swapaxes(0, 1),
    }.get(bug, w)


def _convolve(x, w, b, a, counts, bug):
    y, (filters, width), groups = np.zeros((len(x), len(w), *counts)), w.shape[:2], a["groups"]
    for out, window in itertools.product(range(filters), np.ndindex(*counts)):
        group = 0 if bug == "ignores groups" else out // (filters // groups)
        for i in range(width)[-1 if bug == "never sums channels" else 0 :]:
            channel = i * groups + group if bug == "interleaves groups" else group * width + i
            for tap, _, cell in _taps(a, window, x.shape[2:]):
                y[:, out, *window] += 0 if cell is None else x[:, channel, *cell] * w[out, i, *tap]
    times = {"forgets the bias": 0, "adds the bias for each channel": width}.get(bug, 1)
    return y + times * b[:, None, None]


def _scatter(x, w, b, given, a, bug):
    extra = [0, 0] if bug == "ignores output_padding" else a["output_padding"]
    names = ("kernel", "stride", "dilation", "pad_before", "pad_after")
    rows = zip(x.shape[2:], *(given[name] for name in names), extra, strict=True)
    counts = [max(0, (n - 1) * s + d * (k - 1) + 1 - p - q + e) for n, k, s, d, p, q, e in rows]
    y, width = np.zeros((len(x), len(b), *counts)), len(w) // a["groups"]
    for channel, cell in itertools.product(range(len(w)), np.ndindex(*x.shape[2:])):
        for i, (tap, _, target) in itertools.product(range(w.shape[1]), _taps(a, cell, counts)):
            if target is not None:
                at = (slice(None), channel // width * w.shape[1] + i, *target)
                y[at] = x[:, channel, *cell] * w[channel, i, *tap] + (
                    0 if bug == "overwrites" else y[at]
                )
    return y + b[:, None, None]


def run(operator, given, x, w=None, b=None, bug=""):
    """The output and a max pool's indices."""
    a, x = _misread(given, bug), np.asarray(x, float)
    if bug == "channels last":
        x = np.moveaxis(x.reshape(len(x), *x.shape[2:], -1), -1, 1)
    x = np.broadcast_to({"reads item 0": x[:1], "reads channel 0": x[:, :1]}.get(bug, x), x.shape)
    if operator == "nn.ConvTranspose2d":
        b = np.zeros(w.shape[1] * a["groups"]) if b is None else b
        return _scatter(x, _weight(w, bug), b, given, a, bug), None
    counts = list(_counts(given, x.shape[2:], bug))
    if operator == "nn.Conv2d":
        return _convolve(
            x, _weight(w, bug), np.zeros(len(w)) if b is None else b, a, counts, bug
        ), None
    reduce, found = (
        _max if operator == "nn.MaxPool2d" else _average,
        np.zeros((*x.shape[:2], *counts, 2)),
    )
    for place in np.ndindex(found.shape[:-1]):
        found[place] = reduce(x[place[:2]], a, place[2:], bug)
    y = found[..., 0]
    return np.moveaxis(y, 1, -1).reshape(y.shape) if bug == "channels last" else y, found[..., 1]


def random_call(operator, dice):
    """A call with four input channels. PyTorch may reject it."""

    def pair(low, high):
        return tuple(dice.integers(low, high + 1, 2).tolist())

    def one_of(*values):
        return values[dice.integers(len(values))]

    kernel = pair(1, 4)
    options = {
        "stride": pair(1, 3),
        "padding": tuple(int(dice.integers(size // 2 + 1)) for size in kernel),
    }
    if operator != "nn.AvgPool2d":
        options["dilation"] = one_of(1, pair(1, 2))
    if "Pool" in operator:
        options["ceil_mode"] = one_of(False, True)
    else:
        options |= {"groups": one_of(1, 2), "bias": one_of(True, True, False)}
    options |= {
        "nn.AvgPool2d": {
            "count_include_pad": one_of(False, True),
            "divisor_override": one_of(None, None, 5),
        },
        "nn.Conv2d": {"padding_mode": one_of("zeros", "zeros", "reflect", "circular")},
        "nn.ConvTranspose2d": {
            "output_padding": tuple(int(dice.integers(step)) for step in options["stride"])
        },
    }.get(operator, {})
    channels = "" if "Pool" in operator else "4, 2, "
    named = ", ".join(f"{name}={value!r}" for name, value in options.items())
    return f"{operator}({channels}{kernel}, {named})"


def tensor(vector, key, shape_key=None):
    if key not in vector:
        return None
    return np.array(vector[key], float).reshape(vector[shape_key] if shape_key else -1)


def result(operator, vector, bug=""):
    """One line of a results file."""
    tensors = (
        tensor(vector, *keys)
        for keys in (("input", "shape"), ("weight", "weight_shape"), ("bias",))
    )
    with np.errstate(all="ignore"):
        y, indices = run(operator, vector["arguments"], *tensors, bug=bug)
    line = {"output_shape": y.shape, "output": list(map(str, y.ravel()))}
    return line | (
        {"output_indices": indices.ravel().tolist()} if "output_indices" in vector else {}
    )
