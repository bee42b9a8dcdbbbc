"""Record what a real framework does with the seeded calls of calls.py.

    python -m tests.support.record torch-pool torch-pad torch-conv

Each name needs its framework installed; see docs/development.md for the versions.
"""

import argparse
import json
import math
from functools import partial
from pathlib import Path

import numpy as np

from . import calls, frameworks

FOLDER = Path(__file__).parent.parent / "recordings"
DIALECTS = {
    "torch-pool": (calls.torch_pool, frameworks.run_torch, 400),
    "torch-pad": (calls.torch_pad, frameworks.run_torch, 200),
    "torch-conv": (calls.torch_conv, frameworks.run_torch, 250),
    "onnx": (calls.onnx_node, frameworks.run_onnx, 200),
    "keras": (calls.keras_layer, frameworks.run_keras, 200),
    "mindspore": (calls.mindspore_conv, frameworks.run_mindspore, 100),
}
SYSTEMS = {
    "paddle": frameworks.pool_paddle,
    "mindspore": frameworks.pool_mindspore,
    "openvino-ceil": partial(frameworks.pool_openvino, "ceil"),
    "openvino-ceil-torch": partial(frameworks.pool_openvino, "ceil_torch"),
    "tensorflow-valid": partial(frameworks.pool_tensorflow, "VALID"),
    "tensorflow-same": partial(frameworks.pool_tensorflow, "SAME"),
    "onnxruntime": frameworks.pool_onnxruntime,
    "onnx-infer-21": partial(frameworks.pool_onnx_inference, 21),
    "onnx-infer-22": partial(frameworks.pool_onnx_inference, 22),
}
SYSTEM_CASES = 80


def _compact(value):
    if not math.isfinite(value):
        return str(value)
    return int(value) if abs(value) < 1e6 and value == int(value) else float(f"{value:.6g}")


def outcome(run):
    try:
        result = run()
    except Exception as error:
        return {"raises": type(error).__name__}
    values, *indices = result if isinstance(result, tuple) else (result,)
    found = {"output_shape": values.shape, "values": list(map(_compact, values.ravel().tolist()))}
    return found | {"indices": np.ravel(indices).tolist()} if indices else found


def record(name, count=None, seed=0):
    if name in DIALECTS:
        generator, run, usual = DIALECTS[name]
        for case in calls.cases(generator, count or usual, seed):
            yield case | outcome(partial(run, case["call"], **calls.tensors(case)))
        return
    for case in calls.cases(calls.plain_pool, count or SYSTEM_CASES, seed):
        layer = case.pop("layer")
        run = partial(SYSTEMS[name.removeprefix("system-")], **calls.tensors(case), **layer)
        outcome(run)  # MindSpore's first call of an operator can fail with a SystemError
        yield case | outcome(run)


def load(name):
    return [json.loads(line) for line in (FOLDER / f"{name}.jsonl").read_text().splitlines()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="+", choices=[*DIALECTS, *(f"system-{s}" for s in SYSTEMS)])
    parser.add_argument("--count", type=int)
    parser.add_argument("--folder", type=Path, default=FOLDER)
    arguments = parser.parse_args()
    for name in arguments.names:
        lines = [json.dumps(case, separators=(",", ":")) for case in record(name, arguments.count)]
        (arguments.folder / f"{name}.jsonl").write_text("\n".join(lines) + "\n")
