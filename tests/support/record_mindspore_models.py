"""Record what MindSpore makes of single calls, of whole models, and of the fixes for those.

python -m tests.support.record_mindspore_models
"""

import hashlib
import inspect
import json
from functools import reduce
from pathlib import Path

import numpy as np

from . import mindspore_models, mindspore_operations

PATH = Path(__file__).parent.parent / "recordings" / "mindspore-models.json"
CALLS = list(dict.fromkeys(mindspore_operations.calls(4)))
MODELS = mindspore_models.models(12)


def key(text, shape):
    return hashlib.sha256(f"{text}{tuple(shape)}".encode()).hexdigest()[:12]


def _shapes(result):
    if isinstance(result, tuple | list):
        return [shape for each in result for shape in _shapes(each)]
    return [list(result.asnumpy().shape)]


def outcome(text, shape):
    import mindspore

    mindspore.runtime.launch_blocking()  # or one case's error may surface in the next
    try:
        exec(text, scope := {})
        model = scope["model"]
        shapes = _shapes(model(mindspore.Tensor(np.ones(shape, np.float32))))
    except Exception as error:
        return {"raises": type(error).__name__, "message": str(error).strip("\n -")[:100]}
    return {"outputs": shapes, "parameters": sum(int(p.size) for p in model.trainable_params())}


def _parameters(path):
    import mindspore.numpy

    found = reduce(getattr, path.split(".")[1:], mindspore)
    names = list(inspect.signature(found.__init__ if inspect.isclass(found) else found).parameters)
    return [name for name in names if name not in ("self", "args", "kwargs")]


if __name__ == "__main__":
    import mindspore

    import stridelens
    from stridelens.ops.libraries.declare import LAYERS
    from stridelens.ops.libraries.mindspore.forms import OVERLOADS

    cases = [(mindspore_operations.around(*each), each[1]) for each in CALLS]
    cases += [*mindspore_models.uses(), *mindspore_models.unfollowed(), *MODELS]
    cases += [(fix.model, fix.shape) for each in MODELS for fix in stridelens.trace(*each).fixes]
    found = {key(*each): outcome(*each) for each in cases}
    for path in (*LAYERS, *OVERLOADS):
        if path.startswith("mindspore.") and ".x." not in path:
            found[path] = _parameters(path)
    found["mindspore.nn.Cell"] = [name for name in dir(mindspore.nn.Cell()) if name[0] != "_"]
    lines = (f"{json.dumps(name)}: {json.dumps(each)}" for name, each in found.items())
    PATH.write_text("{\n" + ",\n".join(lines) + "\n}\n")
