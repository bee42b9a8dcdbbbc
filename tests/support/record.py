"""Record what a real framework does with the seeded calls of calls.py.

    python -m tests.support.record torch-pool torch-pad torch-conv

Each name needs its framework installed; see docs/development.md for the versions.
"""

import argparse
import json
import math
import multiprocessing
import os
from functools import partial
from pathlib import Path

import numpy as np

from . import calls, frameworks, mindspore_calls, onnx_tools, placed_calls, systems

FOLDER = Path(__file__).parent.parent / "recordings"
DIALECTS = {
    "torch-pool": (calls.torch_pool, frameworks.run_torch, 400),
    "torch-pad": (calls.torch_pad, frameworks.run_torch, 200),
    "torch-conv": (calls.torch_conv, frameworks.run_torch, 250),
    "onnx": (calls.onnx_node, onnx_tools.specified, 400),
    "keras": (calls.keras_layer, frameworks.run_keras, 400),
    "keras-placed": (placed_calls.keras_placed, frameworks.run_keras, 80),
    "tensorflow": (calls.tensorflow_layer, frameworks.run_keras, 200),
    "mindspore": (calls.mindspore_conv, frameworks.run_mindspore, 100),
    "mindspore-conv": (mindspore_calls.convolution, frameworks.run_mindspore, 250),
    "mindspore-transposed": (mindspore_calls.transposed, frameworks.run_mindspore, 200),
    "mindspore-pool": (mindspore_calls.pool, frameworks.run_mindspore, 400),
    "mindspore-adaptive": (mindspore_calls.adaptive, frameworks.run_mindspore, 120),
    "mindspore-pad": (mindspore_calls.pad, frameworks.run_mindspore, 250),
    "mindspore-resize": (mindspore_calls.resize, frameworks.run_mindspore, 200),
    "mindspore-mint": (mindspore_calls.mint, frameworks.run_mint, 250),
}
SYSTEM_CASES = 480


def _compact(value):
    if not math.isfinite(value):
        return str(value)
    return int(value) if abs(value) < 1e6 and value == int(value) else float(f"{value:.6g}")


def outcome(run):
    try:
        result = run()
    except frameworks.CannotAsk:
        return {"unasked": True}
    except Exception as error:
        return {"raises": type(error).__name__}
    if isinstance(result, frameworks.Inferred):
        return {"output_shape": result.shape}
    values, *indices = result if isinstance(result, tuple) else (result,)
    found = {
        "output_shape": values.shape,
        "output_dtype": values.dtype.name,
        "values": list(map(_compact, values.ravel().tolist())),
    }
    return found | {"indices": np.ravel(indices).tolist()} if indices else found


def apart(run):
    """In a process of its own: MindSpore can crash, and an error can spill into the next call."""
    import mindspore  # noqa: F401

    receiving, sending = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.get_context("fork").Process(target=lambda: sending.send(outcome(run)))
    child.start()
    sending.close()
    try:
        return receiving.recv()
    except EOFError:
        return {"raises": "a crash"}
    finally:
        child.kill()
        child.join()


def _onnx_outcome(call, tensors):
    """The checker or inference may reject; else the specification, inference and runtime speak."""
    try:
        inferred = onnx_tools.inferred_shape(call, **tensors)
    except Exception as error:
        return {"raises": type(error).__name__}
    runtime = outcome(partial(onnx_tools.run, call, **tensors))
    specified = outcome(partial(onnx_tools.specified, call, **tensors))
    specified.pop("raises", None)
    return specified | {"inferred": inferred, "runtime": runtime}


def record(name, count=None, seed=0):
    if name in DIALECTS:
        generator, run, usual = DIALECTS[name]
        for case in calls.cases(generator, count or usual, seed):
            call, tensors = case["call"], calls.tensors(case)
            if name == "onnx":
                yield case | _onnx_outcome(call, tensors)
            else:
                ask = apart if name.startswith("mindspore") else outcome
                yield case | ask(partial(run, call, **tensors))
        return
    ask = (systems.LIVE | systems.RECORDED)[name.removeprefix("system-")]
    for case in calls.cases(calls.plain_layer, count or SYSTEM_CASES, seed):
        run = partial(ask, case.pop("layer"), **calls.tensors(case))
        found = outcome(run)
        # MindSpore's first call of an operator can fail with a SystemError.
        found = outcome(run) if found.get("raises") == "SystemError" else found
        found.pop("output_dtype", None)
        yield case | found


def load(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="+", choices=[*DIALECTS, *(f"system-{s}" for s in systems.RECORDED)]
    )
    parser.add_argument("--count", type=int)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    os.environ["TF_ENABLE_ONEDNN_OPTS"] = "1"  # its default depends on the processor
    for name in arguments.names:
        lines = [json.dumps(case, separators=(",", ":")) for case in record(name, arguments.count)]
        (arguments.folder / f"{name}.jsonl").write_text("\n".join(lines) + "\n")
