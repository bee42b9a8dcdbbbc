"""Running stridelens's own generated code. Keras's and MindSpore's runs are recorded:

    python -m tests.support.programs keras-ports keras-snippets
    python -m tests.support.programs mindspore-ports mindspore-snippets

A line holds a digest of the code that ran, so a change to the code asks for a new recording.
"""

import contextlib
import hashlib
import io
import json
import os
import sys
import tempfile
import warnings
from dataclasses import replace
from functools import partial

import numpy as np

import stridelens
from stridelens.ops.compute.samples import Tensors
from stridelens.ops.geometry.plan import inverse, reordered
from stridelens.ops.layers import reader
from stridelens.ops.layers.layer import Layer, accepted
from stridelens.ops.porting import translation
from stridelens.ops.porting.programs import ports, snippets

from . import calls, frameworks, mindspore_calls, placed_calls, record

SOURCES = ("torch-pool", "torch-pad", "torch-conv", "onnx", "keras", "tensorflow", "mindspore")
MINDSPORE_SOURCES = ("mindspore-conv", "mindspore-transposed", "mindspore-pool", "mindspore-pad")
RECORDED_TARGETS = {"keras": frameworks.run_keras, "mindspore": frameworks.run_mindspore}
SNIPPETS = {
    "keras-snippets": (calls.keras_layer, calls.tensorflow_layer, placed_calls.keras_placed),
    "mindspore-snippets": (
        *(calls.mindspore_conv, mindspore_calls.convolution, mindspore_calls.transposed),
        *(mindspore_calls.pool, mindspore_calls.adaptive, mindspore_calls.pad),
        mindspore_calls.resize,
    ),
}


def digest(*texts):
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()[:12]


def executed(text, stored=None):
    """The names that a program leaves, and what it prints."""
    names = {}
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        contextlib.redirect_stdout(io.StringIO()) as printed,
        warnings.catch_warnings(action="ignore"),
    ):
        if stored:
            np.savez(snippets.FILE_NAME, **stored)
        exec(text, names)
    return names, printed.getvalue()


def as_array(tensor):
    if hasattr(tensor, "asnumpy"):
        return tensor.asnumpy()
    return np.asarray(tensor.float() if "torch.bfloat16" in str(tensor.dtype) else tensor)


def _layer(case):
    try:
        request = reader.read_request(
            case["call"], case["shape"], case.get("weight"), case.get("dtype")
        )
    except stridelens.Error:
        return None
    return Layer(request, plan) if (plan := accepted(request)) else None


def layers(generator, count):
    return filter(None, map(_layer, calls.cases(generator, count, seed=3)))


def recorded(source, count):
    """Cases to which the real source framework gave values, each with its layer."""
    for case in record.load(source)[:count]:
        if case.get("values") and not case.get("special") and (layer := _layer(case)):
            yield case, layer


def port_made_elsewhere(layer, to, grown):
    """The code for a larger input than it will be run on, or None if there is no port."""
    plan, shape = layer.plan, list(layer.request.shape)
    fixed = any(layer.request.get(name) for name in ("output_size", "output_shape"))
    is_too_small = plan.rule == "floor" and any(axis.padded < axis.span for axis in plan.axes)
    if is_too_small and layer.request.name.startswith("mindspore"):
        grown = 0  # such a size needs a port of its own
    if plan.reduction.slides and not fixed:
        for dim in (plan.order or range(len(shape)))[-plan.rank :]:
            shape[dim] += grown
    try:
        return ports.code_of([Layer.of(replace(layer.request, shape=tuple(shape)))], to)
    except stridelens.Error:
        return None


def run_port(code, case):
    with warnings.catch_warnings(action="ignore"):
        return executed(code)[0]["port"](**calls.tensors(case))


def short_form(layer, to, case):
    if "bias" in case and not layer.plan.filters.bias:
        return None  # the call as written has no bias
    if "has_bias=True" in case["call"] and "bias" not in case:
        return None
    try:
        found = translation.translate(layer, to)
    except stridelens.Error:
        return None
    # The weights of these are converted by the port alone.
    by_hand = "Depthwise" in layer.request.name or "Separable" in layer.request.name
    return None if found.is_own or by_hand or (found.activation and to == "onnx") else found


def run_short_form(found, run, case):
    """The calls as they are printed, on tensors permuted here by the documented layouts."""
    plan, tensors, last = found.source.plan, calls.tensors(case), found.target.channels_last
    y, weight = reordered(tensors["x"], plan.order).astype(plan.dtype), tensors.get("weight")
    shape = found.steps[0].plan.input_shape
    y = (
        np.moveaxis(y.reshape(shape[0], shape[-1], *shape[1:-1]), 1, -1)
        if last
        else y.reshape(shape)
    )
    if weight is not None:
        weight = reordered(weight, plan.filters.weight_order).astype(plan.dtype)
        weight = weight.transpose(*range(2, weight.ndim), 1, 0) if last else weight
    bias = tensors["bias"].astype(plan.dtype) if "bias" in tensors else None
    for call in found.calls:
        y = run(call, np.ascontiguousarray(y), weight, bias)
    y = np.moveaxis(y, -1, 1) if last else y
    return y.transpose(inverse(plan.order)) if plan.order else y.reshape(plan.output_shape)


def recorded_ports(to):
    """The case, a digest, and functions that run its port and its short form."""
    for source in (*SOURCES, *(MINDSPORE_SOURCES if to == "mindspore" else ())):
        for index, (case, layer) in enumerate(recorded(source, 60)):
            if code := port_made_elsewhere(layer, to, 1 + index % 2):
                yield case, digest(code), partial(run_port, code, case)
            if found := short_form(layer, to, case):
                run = partial(run_short_form, found, RECORDED_TARGETS[to], case)
                yield case, digest(*found.calls), run


def snippet_runs(name):
    for generator in SNIPPETS[name]:
        for layer in layers(generator, 50):
            tensors = Tensors(layer.plan)
            found = snippets.snippet(layer, tensors)
            yield tensors, digest(found.text), partial(_snippet_result, found)


def _snippet_result(found):
    return as_array(executed(found.text, found.stored)[0]["y"])


if __name__ == "__main__":
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"
    for name in sys.argv[1:]:
        to, _, kind = name.partition("-")
        runs = recorded_ports(to) if kind == "ports" else snippet_runs(name)
        ask = record.apart if to == "mindspore" else record.outcome
        lines = ({"digest": code} | ask(run) for _, code, run in runs)
        text = "".join(json.dumps(line, separators=(",", ":")) + "\n" for line in lines)
        (record.FOLDER / f"{name}.jsonl").write_text(text)
