"""Text that is huge, endless or arbitrary gives a result or an Error, and runs nothing."""

import ast
import contextlib
import copy
import random
import sys
import tracemalloc

import pytest

import stridelens
from stridelens.ops.base import limits
from stridelens.ops.interpreter.values import LIBRARY
from stridelens.ops.libraries.torch.module import TORCH_MODULE

from .test_source import CLASS, MODELS, SHAPE, with_forward

DOUBLED = "a = (1, 1)\nb = (1, 1)\n" + "a = (a, a); b = (b, b)\n" * 80
# By the limit that stops each.
ENDLESS = {
    limits.SCRIPT_STEPS: {
        "loop": "while True: pass",
        "layers": with_forward("while True: x = self.pool(x.repeat(1, 1, 2, 2))"),
        "new layers": with_forward("for n in range(10**8): F.max_pool1d(x[0], 1, n + 1)"),
        "range": "for i in range(10**15): n = i",
        "searched range": "n = 0.5 in range(10**15)",
        "comprehension": "n = [0 for i in range(10**5) for j in range(10**5)]",
        "wide recursion": "def f(n): return n if n < 2 else f(n - 1) + f(n - 2)\nf(25 * 2)",
        "growing list": "n = [0]\nfor each in n: n.append(each)",
        "many lists": "n = [[0] * 99999 for _ in range(10**5)]",
        "copied": DOUBLED + "n = copy.deepcopy(a)",
        "inputs": with_forward("while True: torch.cat([[[x] * 999] * 999] * 999)"),
        "printout": "A(\n  (0-8): 999999999 x Sequential(\n (0-8): 999999999 x ReLU()\n)\n)",
    },
    limits.ITEMS: {
        "huge range": "n = len(range(10**30))",
        "listed range": "n = list(range(10**10))",
        "summed range": "n = sum(range(10**10))",
        "list": "n = [0] * 10**10",
        "doubling list": "n = [0]\nwhile True: n += n",
        "string": "n = 'a' * 10**10",
        "doubling string": "n = 'a'\nwhile True: n = f'{n}{n}'",
        "replaced string": "n = 'a' * 9999\nn = n.replace('a', n)",
        "joined string": "n = ('a' * 9999).join(['a'] * 9999)",
        "printed string": "n = str(['a' * 9999] * 9999)",
        "compared": DOUBLED + "n = a == b",
        "hashed": DOUBLED + "n = {a: 1}",
        "tensor of": DOUBLED + "n = torch.tensor(a)",
    },
    limits.CALL_DEPTH: {
        "recursion": "def f(n): return f(n + 1)\nf(0)",
        "own forward": with_forward("return self(x)"),
        "own constructor": "class A(nn.Module):\n  def __init__(self): self.a = A()",
        "own child": "model = nn.Sequential()\nmodel.append(model)",
    },
    limits.SIZE: {
        "power": "n = 9 ** 9 ** 9",
        "shift": "n = 1 << 10**10",
        "squares": "n = 3\nwhile True: n *= n",
    },
    limits.NESTING: {"cycle": "n = []\nn.append(n)\nstr(n)"},
    limits.MODEL_SIZE: {"axis": with_forward("while True: x = torch.cat([x, x])")},
    limits.MODEL_DIMENSIONS: {"dimensions": with_forward("while True: x = x[None]")},
    limits.MODEL_TEXT: {"text": CLASS + "#" * limits.MODEL_TEXT.most},
}
TEXTS = {name: text for texts in ENDLESS.values() for name, text in texts.items()}


@pytest.mark.long
@pytest.mark.parametrize(
    ("limit", "name"),
    [pytest.param(limit, name, id=name) for limit in ENDLESS for name in ENDLESS[limit]],
)
def test_what_would_never_end_is_rejected(limit, name):
    with pytest.raises(stridelens.Error, match=f"The limit on {limit.what} is {limit.most:,},"):
        stridelens.trace(TEXTS[name], SHAPE)


def test_a_sum_too_long_for_pythons_parser_is_rejected():
    with pytest.raises(stridelens.Error, match=f"deeper than the limit of {limits.NESTING.most} "):
        stridelens.trace("n = 1" + " + 1" * 9_000, SHAPE)


def test_an_error_comes_before_the_memory_is_taken():
    tracemalloc.start()
    try:
        for name in ("many lists", "doubling string", "replaced string", "printed string", "shift"):
            with pytest.raises(stridelens.Error):
                stridelens.trace(TEXTS[name], SHAPE)
        assert tracemalloc.get_traced_memory()[1] < 50 * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.long
def test_a_model_as_long_as_the_limit_is_read():
    lines = "    nn.Conv2d(3, 3, 3, padding=1),\n    nn.ReLU(),\n"
    count = (limits.MODEL_TEXT.most - 30) // len(lines)
    found = stridelens.trace(f"model = nn.Sequential(\n{lines * count})", SHAPE)
    assert (len(found.steps), found.output_shape) == (2 * count, SHAPE)


ATOMS = """
    0; 1; -1; 2; 7; 10**9; 2.5; 1e400; None; True; ''; 'same'; '%5s{0.real}'; x; self; unknown; ...
    (); []; {}; [x, x]; (x, None); x.shape; nn.ReLU; nn.ReLU(); nn; super(); range(3); slice(1); b''
    1j; lambda *a: a; torch.ones(2, 2); {'a': [1]}; nn.Sequential(); x.__class__; self.__dict__
    type(self); open('made', 'w'); __import__('os'); eval('1'); ().__class__.__mro__
"""
EXPRESSIONS = [
    ast.parse(each.strip()).body[0].value for each in ATOMS.strip().replace("\n", ";").split(";")
]
KERAS = """
x = inputs = keras.Input((8, 8, 3), batch_size=2)
y = layers.Conv2D(4, 3, padding="same", activation=layers.ReLU())(x)
x = layers.Concatenate(axis=-1)([x, layers.Lambda(lambda t: t * 2)(y)])
x = layers.TimeDistributed(layers.Flatten())(layers.add([x, x]))
x = keras.Sequential([layers.Bidirectional(layers.LSTM(3)), layers.Reshape((-1, 2))])(x)
model = keras.Model(inputs, tf.reduce_mean(x, 1))
"""
SEEDS = [
    *(MODELS[name] for name in sorted(MODELS)),
    KERAS,
    "make_opsetid('', 18)\nmake_node('Pad', ['x', 'p'], ['y'], mode='edge')\np = np.array([0, 1])",
    "{'class_name': 'Sequential', 'config': {'layers': [{'name': 'max', 'pool_size': [2, 2]}]}}",
    "m = nn.Conv2d(3, 3, 1).half()\nm.weight.data = torch.ones(3, 3, 2, 2)\nm(x)",
]


def mutated(draw):
    """A model with a few expressions replaced, a few names swapped, or a few characters lost."""
    tree = ast.parse(draw.choice(SEEDS))
    nodes = list(ast.walk(tree))
    read = [
        n
        for n in nodes
        if isinstance(n, ast.expr) and not isinstance(getattr(n, "ctx", None), ast.Store)
    ]
    attributes = [node for node in nodes if isinstance(node, ast.Attribute)]
    names = [*(node.attr for node in attributes), *NAMES][: draw.choice([40, 999])]
    for _ in range(draw.randint(1, 4)):
        if attributes and draw.random() < 0.3:
            draw.choice(attributes).attr = draw.choice(names)
            continue
        target, new = (
            draw.choice(read),
            copy.deepcopy(draw.choice(draw.choice([EXPRESSIONS, read]))),
        )
        target.__class__, target.__dict__ = type(new), vars(new)
    try:
        text = ast.unparse(tree)
    except (ValueError, AttributeError):  # not everything can stand inside an f-string
        return mutated(draw)
    cut = draw.randrange(len(text))
    return text[:cut] + text[cut + draw.randint(1, 9) :] if draw.random() < 0.15 else text


def stray_call(draw):
    """Any function, method or layer that is known, on any arguments."""
    name = draw.choice(NAMES)
    atoms = [ast.unparse(each) for each in draw.choices(EXPRESSIONS, k=draw.randint(0, 3))]
    keyword = draw.choice(["", "", "", "dim=1", "size=x", "dtype=x", "input_shape=(2, None)"])
    arguments = ", ".join(filter(None, [draw.choice(["", "x"]), *atoms, keyword]))
    owner = draw.choice(["", "x.", "torch.", "nn.", "layers.", "np.", "self.conv.", "[x].", "'a'."])
    return with_forward(f"y = {owner}{name}({arguments})", draw.choice(["return y", "return y(x)"]))


NAMES = [
    *sorted(filter(str.isidentifier, {path.rpartition(".")[2] for path in LIBRARY})),
    *TORCH_MODULE.attributes,
    *("Sequential", "ModuleDict", "TransformerEncoder", "Model", "Input", "TimeDistributed", "to"),
    *("size", "new_full", "add_module", "insert", "index", "format", "join", "make_node", "Size"),
    *("_pair", "_assert", "checkpoint", "conv2d", "Conv2d", "interpolate", "pad", "_conv_forward"),
]
EVENTS = []
WATCHED = ("import", "open", "exec", "os.", "subprocess", "socket", "ctypes")


@sys.addaudithook
def watch(event, args):
    # To quote a line with a syntax error, Python's parser looks for a file of this name.
    if EVENTS and event.startswith(WATCHED) and args[:1] != ("<unknown>",):
        EVENTS.append(event)


@pytest.mark.long
@pytest.mark.parametrize(("make", "count"), [(mutated, 200), (stray_call, 1000)])
def test_arbitrary_models_give_a_result_or_an_error_and_run_nothing(make, count):
    draw, traced = random.Random(0), 0
    for text in (make(draw) for _ in range(count)):
        EVENTS[:] = ["watching"]
        try:
            with contextlib.suppress(stridelens.Error):
                stridelens.explain(text, (2, 3, 32, 32))
            with contextlib.suppress(stridelens.Error):
                traced += bool(stridelens.trace(text, (2, 3, 32, 32)).steps)
        finally:
            seen, EVENTS[:] = EVENTS[1:], []
        assert not seen, text
    assert traced > count // 10
