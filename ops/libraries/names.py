"""Which library a name belongs to. Imports decide, and without them the code's own names do."""

import ast
import math
import re
from functools import cached_property, lru_cache, partial
from typing import Any

from stridelens.ops import dialects
from stridelens.ops.dialects.keras import KERAS
from stridelens.ops.dialects.mindspore import MINDSPORE
from stridelens.ops.interpreter import imports, objects
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.values import (
    LIBRARY,
    MISSING,
    Class,
    Function,
    Keywords,
    Unknown,
    method,
)
from stridelens.ops.operators.request import Operator

from . import modules, windows
from .keras import layers as keras_layers
from .mindspore import classes as mindspore_classes
from .mindspore import signs
from .mindspore.cells import CELL
from .torch import layers as torch_layers
from .torch.module import TORCH_MODULE
from .tracer import Tracer, flowing

# Importing these declares what they hold.
from . import arrays, einops, onnx_nodes, tensors  # noqa: F401  # isort: skip
from .keras import models, operations  # noqa: F401  # isort: skip
from .torch import containers, creation, losses, norms, products  # noqa: F401  # isort: skip
from .torch import reductions, sampling, sequences, vision  # noqa: F401  # isort: skip

torch_layers.register()
keras_layers.register()

# Other ways to the same module.
_ALIASES = {
    r"^(tensorflow(\.python|\.compat\.v\d)?\.keras|tf_keras)\b": "keras",
    r"^keras\.models\b": "keras",
    r"^torch\.nn\.(modules(\.[a-z_]+)?+|parameter)(?=\.)": "torch.nn",
    r"^timm(\.models)?\.layers(?=\.(DropPath|to_2tuple)$)": "torch.nn",
    r"^torchvision\.ops\.(misc|stochastic_depth)(?=\.)": "torchvision.ops",
    r"^torchvision\.ops(?=\.StochasticDepth$)": "torch.nn",
    r"^torchvision\.transforms\.v2\b": "torchvision.transforms",
    r"^mindspore\.ops\.(operations(?=\.[A-Z])|functional(?=\.[a-z]))": "mindspore.ops",
    r"^mindspore\.nn\.(cell|layer(\.[a-z_]+)?+)(?=\.)": "mindspore.nn",
    r"^mindspore(\.common)?\.dtype(?=\.[a-z])": "mindspore",
    r"^mindspore\.common(\.tensor|\.parameter)?(?=\.(Tensor|Parameter)$)": "mindspore",
    r"^\.+(?=_(utils|api)\.)": "torchvision.models.",
    r"^\.+(?=utils\._log_api)": "torchvision.",
}
_USUAL_IMPORTS = {
    "nn": "torch.nn", "F": "torch.nn.functional", "functional": "torch.nn.functional",
    "init": "torch.nn.init", "np": "numpy", "tf": "tensorflow", "layers": "keras.layers",
    "K": "keras.backend", "transforms": "torchvision.transforms", "helper": "onnx.helper",
    "TF": "torchvision.transforms.functional",
    **{name: name for name in ("torch", "torchvision", "keras", "numpy", "einops", "onnx", "math")},
    **{name: name for name in ("copy", "functools", "itertools", "collections", "tensorflow")},
}  # fmt: skip
_HELPERS = (
    *("collections", "functools", "copy", "dataclasses"),
    *("einops", "einops.layers.torch", "onnx.helper"),
)
_HOMES = {"PyTorch": ("torch.nn", "torch.autograd"), "Keras": ("keras.layers", "keras")}
_CONSTANTS: Keywords = {"true": True, "false": False, "inf": math.inf, "nan": math.nan}
_CONSTANTS |= dict.fromkeys(("none", "null", "nullptr"))
# Frameworks with no overlay, by their package, and by a name that only they have in `nn`.
_UNCOVERED = {name.lower(): name for name in ("Paddle", "Flax", "Haiku", "MLX")}
_TELLING = {"Layer": "paddle", "compact": "flax"}
_KERAS_NAMES = re.compile(r"keras|tf|layers|Dense|Input|(Max|Average)Pooling\dD|BatchNormalization")


def _of_operator(operator: Operator) -> Any:
    if operator.functional:
        return Function(
            operator.name.rpartition(".")[2], partial(windows.apply_function, operator), binds=False
        )
    if operator.framework is MINDSPORE:
        return mindspore_classes.class_of_operator(operator)
    return (keras_layers if operator.framework is KERAS else torch_layers).class_of_operator(
        operator
    )


@lru_cache(maxsize=4096)
def resolved(path: str) -> Any:
    for pattern, usual in _ALIASES.items():
        path = re.sub(pattern, usual, path)
    if path in LIBRARY:
        return LIBRARY[path]
    exact = (
        each
        for each in dialects.candidates(path)
        if path.rpartition(".")[2] in dialects.spellings(each)
    )
    # Of the functions in F, only the convolutions are in torch too, with the same arguments.
    found = (
        next(exact, None)
        if "." in path and not re.fullmatch(r"torch\.(?!conv|max_pool)\w+", path)
        else None
    )
    return _of_operator(found) if found else path


def _is_given_a_list(node: ast.AST) -> bool:
    """Only Keras's Sequential takes its layers so."""
    match node:
        case ast.Call(ast.Name("Sequential"), [ast.List()]):
            return True
    return False


class Reader(Tracer):
    """A tracer that knows the libraries' names."""

    uncovered = ""  # the framework that the text is written for, if that has no overlay

    @cached_property
    def _nodes(self) -> list[ast.AST]:
        return [node for each in self.source.statements for node in ast.walk(each)]

    @cached_property
    def _looks_like_mindspore(self) -> bool:
        return signs.is_mindspore(self._nodes)

    @property
    def library(self) -> str:
        imported = self.state.get("framework")
        is_mindspore = imported == "mindspore" if imported else self._looks_like_mindspore
        return "mindspore" if is_mindspore else "torch"

    @property
    def base(self) -> Class:
        """What a model inherits from, where the text does not show that."""
        return CELL if self.library == "mindspore" else TORCH_MODULE

    @cached_property
    def _words(self) -> tuple[set[str], set[str]]:
        """The code's variables, and what it takes from `nn`. Comments and strings do not count."""
        nodes = self._nodes
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        names |= {
            "keras"
            for node in nodes
            if isinstance(node, ast.Attribute)
            and node.attr == "add"
            and (getattr(node.value, "id", "") == "model" or "Sequential" in names)
        }
        names |= {"keras" for node in nodes if _is_given_a_list(node)}
        taken = (
            n for n in nodes if isinstance(n, ast.Attribute) and getattr(n.value, "id", "") == "nn"
        )
        return names, {node.attr for node in taken}

    @property
    def is_keras(self) -> bool:
        """For a name that could be either framework's."""
        if imported := self.state.get("framework"):
            return bool(imported == "keras")
        names, from_nn = self._words
        return not from_nn and "torch" not in names and any(map(_KERAS_NAMES.fullmatch, names))

    def imported(self, path: str) -> bool:
        root = path.partition(".")[0].replace("tensorflow", "keras")
        if root in ("torch", "keras", "mindspore"):
            self.state.setdefault("framework", root)
        self.uncovered = self.uncovered or _UNCOVERED.get(root, "")
        return root in ("torch", "keras", "mindspore", "numpy") or super().imported(path)

    def outside(self, path: str) -> Any:
        found = (
            path if path in self.patches or path.startswith("builtins.") else resolved(path[-200:])
        )
        return super().outside(found) if isinstance(found, str) else found

    def decorated(self, definition: Any, decorator: str) -> Any:
        is_idle = re.search(
            r"(^|\.)_?(register\w*|handle_legacy_interface|function|overload\w*)$", decorator
        )
        return definition if is_idle else super().decorated(definition, decorator)

    def undefined(self, name: str) -> Any:
        if name == "self":
            return self.globals.setdefault(
                name, objects.call(self, Class("Model", (self.base,), is_open=True), [])
            )
        if not name.strip("_") and "?" in self.source.text:  # as the reader writes a ? argument
            return Unknown("?")
        if (defined := imports.from_another_file(self, name)) is not MISSING:
            return defined
        if self.library == "mindspore" and (own := self._of_mindspore(name)) is not MISSING:
            return own
        if name == "nn" and (told := sorted(self._words[1] & _TELLING.keys())):
            self.imported(package := _TELLING[told[0]])
            return self.outside(f"{package}.nn")
        if name in _USUAL_IMPORTS or name.lower() in _CONSTANTS:
            return (
                self.outside(_USUAL_IMPORTS[name])
                if name in _USUAL_IMPORTS
                else _CONSTANTS[name.lower()]
            )
        order = sorted(_HOMES, key=lambda each: (each == "Keras") != self.is_keras)
        order = order if self.library == "torch" else []
        found = [
            (framework, value)
            for framework, homes in (*((each, _HOMES[each]) for each in order), ("", _HELPERS))
            for home in homes
            if not isinstance(value := resolved(f"{home}.{name}"), str)
            and len(dialects.candidates(name)) < 2
        ]
        if len({framework for framework, _ in found} - {""}) > 1 and not self._is_settled:
            self.assume(Assumption.FRAMEWORK, found[0][0])
        return found[0][1] if found else super().undefined(name)

    def _of_mindspore(self, name: str) -> Any:
        if name in signs.USUAL_IMPORTS:
            if name == "nn" and "framework" not in self.state:
                self.assume(Assumption.FRAMEWORK, MINDSPORE.name)
            return self.outside(signs.USUAL_IMPORTS[name])
        if _USUAL_IMPORTS.get(name, "").startswith("torch.nn"):  # F may be one of two modules
            return Unknown(name)
        found = (resolved(f"{home}.{name}") for home in signs.HOMES if name[0].isupper())
        return next((each for each in found if not isinstance(each, str)), MISSING)

    @property
    def _is_settled(self) -> bool:
        return (
            self.is_keras
            or self.lenient
            or "framework" in self.state
            or bool(self._words[1])
            or not self.source.statements
        )

    def unknown_base(self, base: Any, body: list[ast.stmt]) -> Class:
        """One with a forward of its own is a model, whatever it inherits from."""
        methods = {each.name for each in body if isinstance(each, ast.FunctionDef)}
        name = getattr(base, "name", "") or "?"
        if len(found := dialects.candidates(name)) > 1 and not found[0].functional:
            return _of_operator(found[0])  # type: ignore[no-any-return]
        framework = _UNCOVERED.get(name.partition(".")[0])
        if not methods & {"forward", "call", "construct", *["__call__"] * bool(framework)}:
            return super().unknown_base(base, body)
        usual = CELL if "construct" in methods and not framework else self.base
        made = Class(name, (keras_layers.LAYER if "call" in methods else usual,), is_open=True)
        if framework:
            method(made, "__init_subclass__")(partial(_leave_unknown, framework))
        elif self.importing:
            made.attributes["(assumes)"] = Assumption.BASE, name[-60:]
        else:
            self.assume(Assumption.BASE, name[-60:])
        return made

    def unknown_call(self, callee: Any, args: list[Any], keywords: Keywords, reason: str) -> Any:
        """A window's name need not be spelt exactly where nothing imports it."""
        path = callee.path if isinstance(callee, Unknown) else ""
        if self.library == "mindspore" and path.isidentifier():
            path = f"mindspore.{'nn' if path[0].isupper() else 'ops'}.{path}"
        if (
            path
            and (
                callee.origin
                or self.lenient
                or (path[:9] == "torch.nn." and "framework" not in self.state)
            )
            and dialects.candidates(path)
        ):
            self.weigh(args, keywords)
            operator = windows.likeliest(self, path, self.is_keras, args, keywords)
            return objects.call(self, _of_operator(operator), args, keywords)
        return super().unknown_call(callee, args, keywords, reason)


def not_covered(framework: str) -> str:
    return f"this is {framework} code, which is not covered"


def _leave_unknown(framework: str, tracer: Tracer, cls: Class) -> None:
    def call(tracer: Tracer, self: Any, *args: Any, **keywords: Any) -> Any:
        def run(args: list[Any], keywords: Keywords) -> Any:
            return tracer.unknown_step(
                cls.name, f"{cls.name}(…)", flowing(args), not_covered(framework)
            )

        return modules.within(tracer, self, list(args), keywords, run)

    method(cls, "__call__")(call)
    method(cls, "__init__")(lambda *args, **keywords: None)
