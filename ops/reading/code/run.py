"""The state of one reading of a script, which every part of the evaluator works on."""

from __future__ import annotations

import ast
import re
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from stridelens.ops.base import limits
from stridelens.ops.base.wording import excerpt
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.graph import Graph
from stridelens.ops.graph.places import Place, Site, Source
from stridelens.ops.graph.steps import Fault, Label
from stridelens.ops.graph.tensors import INPUT, Tensor, Unknown, tensors_in

from .values import MISSING, Class, Function, Instance, Keywords, Scope

_KERAS = re.compile(
    r"keras|tensorflow|model\.add\(|\b(Dense|Input|(Max|Average)Pooling\dD)\(|Sequential\(\s*\["
)
_TORCH = re.compile(r"\bimport torch|\bfrom torch|(?<![.\w])nn\.[A-Z]")
_CHECK_EVERY = 1_000
# Costs are in operations: about the time that looking up a name takes.
_STEP_COST = 24
_FIRST_CALL_CREDIT = 120


class Raised(Exception):
    """An exception of the script's, on its way to a handler of the script's."""

    def __init__(self, fault: Fault) -> None:
        self.fault = fault


class InputFound(Exception):
    """A variable that the text never sets turns out to be the input, so reading starts again."""

    def __init__(self, name: str) -> None:
        self.name = name


class ModelRan(Exception):
    """The script has run its model. What follows, such as training, adds nothing."""


@dataclass(eq=False, slots=True)
class Frame:
    """One call of a function. `alternatives` are results that it may have returned earlier."""

    scope: Scope
    function: Function | None = None
    receiver: Any = None
    result: Any = None
    alternatives: list[Any] = field(default_factory=list)
    yielded: list[Any] | None = None


@dataclass
class Branch:
    """Code that may or may not run: what it overwrote, and the ids of the containers it made."""

    overwritten: dict[tuple[int, str], tuple[Keywords, Any]] = field(default_factory=dict)
    made: dict[int, Any] = field(default_factory=dict)


class Outcome(NamedTuple):
    """The last time that the script ran a model: where, with what result, after how many steps."""

    statement: ast.stmt
    result: Any
    steps: int


class Run(ABC):
    """`shape` replaces that of the input. With `follows_script` off, no tensor of the script's
    becomes the input, so that the caller can apply a model itself.
    """

    def __init__(self, source: Source, shape: Shape | None, follows_script: bool = True) -> None:
        self.source, self.shape, self.follows_script = source, shape, follows_script
        self.is_keras = bool(_KERAS.search(source.text)) and not _TORCH.search(source.text)
        self.graph = Graph("Keras" if self.is_keras else "PyTorch")
        self.spent, self._next_check, self._started = 0, _CHECK_EVERY, time.thread_time()
        self._called: set[ast.AST] = set()
        self.globals = Scope(names={"__name__": "__main__"})
        self.frame = Frame(self.globals)
        self.statement: ast.stmt = ast.Pass(lineno=1)
        self.node: ast.expr | ast.stmt | None = None
        self.callers: tuple[Site, ...] = ()
        self.depth = self.building = self.applying = self.guards = self.loops = 0
        self.branches: list[Branch] = []
        self.spoiled: dict[int, Any] = {}  # containers whose contents are no longer known
        self.owner = ""  # the name of the module whose forward is running
        self.input: Tensor | None = None
        self.input_stands_for: Unknown | None = None
        self.latest: Tensor | None = None  # in a list of bare calls, the result so far
        self.outcome: Outcome | None = None
        self.unknown_layers: list[Unknown] = []
        self.modules: list[Instance] = []
        self.built_before_input = 0
        self.classes: list[Class] = []
        self.functions: list[Function] = []
        self.other_calls: list[str] = []
        self.onnx_nodes: list[tuple[Site | None, Scope, list[Any], Keywords]] = []
        self.opset: Any = None
        self.data_format: str | None = None
        self.training = False

    @abstractmethod
    def call(self, callee: Any, args: list[Any], keywords: Keywords) -> Any: ...

    @abstractmethod
    def attribute(self, owner: Any, name: str) -> Any:
        """MISSING where there surely is none."""

    @abstractmethod
    def set_attribute(self, owner: Any, name: str, value: Any) -> None: ...

    @abstractmethod
    def remove_attribute(self, owner: Any, name: str) -> None: ...

    @abstractmethod
    def items(self, value: Any) -> Sequence[Any] | None:
        """What iterating gives, or None if that is not known."""

    def spend(self, operations: int) -> None:
        self.spent += operations
        if self.spent > self._next_check:
            self._next_check = self.spent + _CHECK_EVERY
            limits.SCRIPT_STEPS.check(self.spent)
            # A last resort, against work that an operation's count understates.
            limits.SCRIPT_SECONDS.check(int(time.thread_time() - self._started))

    def credit(self, call: ast.AST) -> None:
        """A long text may take long. Only what repeats uses up the budget."""
        if call not in self._called:
            self._called.add(call)
            self.spent -= _FIRST_CALL_CREDIT

    def allow(self, items: int) -> None:
        """Call this before making a list or a string of that length."""
        limits.ITEMS.check(items)
        self.spend(items // 8)

    def weigh(self, args: Sequence[Any], keywords: Keywords) -> None:
        """Pay for arguments that will be searched for tensors, or shown."""
        level = [*args, *keywords.values()]
        for _ in range(3):
            inner = [each for each in level if isinstance(each, tuple | list | dict)]
            if not inner:
                return
            self.spend(sum(map(len, inner)) * 2)
            level = [
                x for each in inner for x in (each.values() if isinstance(each, dict) else each)
            ]

    def store(self, table: Keywords, name: str, value: Any) -> None:
        if self.branches:
            key = (id(table), name)
            self.branches[-1].overwritten.setdefault(key, (table, table.get(name, MISSING)))
        table[name] = value

    def made(self, container: Any) -> Any:
        for branch in self.branches:
            branch.made[id(container)] = container
        return container

    def is_unsure_of(self, container: Any) -> bool:
        """Whether a change to this container, made now, may not happen at all."""
        return bool(self.branches) and id(container) not in self.branches[-1].made

    def spoil(self, container: Any) -> None:
        self.spoiled[id(container)] = container

    def site(self) -> Site | None:
        return Site(self.source, self.node, self.statement) if self.node else None

    def label(self, name: str, names: tuple[str, ...] = ()) -> Label:
        """For a step that a function or an operator makes."""
        self.spend(_STEP_COST)
        place = Place(self.site(), None, self.callers, names)
        return Label(f"{self.owner}.{name}" if self.owner else name, place)

    def layer_label(self, name: str, built: Site | None, names: tuple[str, ...] = ()) -> Label:
        self.spend(_STEP_COST)
        return Label(name, Place(self.site(), built, self.callers, names))

    def quoted(self, node: ast.expr | ast.stmt, length: int = 60) -> str:
        """The start of a piece of the text."""
        line = self.source.parsed[node.lineno - 1] if node.lineno <= len(self.source.parsed) else ""
        self.spend(len(line) // 200)
        end = node.end_col_offset if node.end_lineno == node.lineno else None
        return excerpt(line.encode()[node.col_offset : end][:400].decode(errors="ignore"), length)

    def fail(self, words: str, raises: str, cause: str = "") -> Unknown:
        """Python itself would raise here. Reading goes on, to find the steps not reached."""
        fault = Fault(words, cause, raises)
        if self.guards:
            raise Raised(fault)
        if not self.graph.failure and not self.graph.doubt:
            latest = self.graph.latest()
            name = "assert" if isinstance(self.statement, ast.Assert) else raises
            call = self.quoted(self.statement).strip("“”")
            self.graph.fail(self.label(name), call, latest, fault)
        return Unknown()

    def new_input(self, shape: Shape | None = None, dtype: str = "") -> Tensor:
        self.built_before_input = len(self.modules)
        self.input = self.graph.input(self.shape or shape, dtype)
        self.input.foreign = self.is_keras
        return self.input

    def entering(self, args: list[Any]) -> list[Any]:
        """The arguments of a layer or a model. The first to arrive outside one is the input."""
        if self.input is not None or self.building or self.applying or not self.follows_script:
            return args
        if args and isinstance(args[0], Unknown):
            if args[0].root:
                raise InputFound(args[0].root)
            self.input_stands_for = args[0]
            return [self.new_input(), *args[1:]]
        if tensors := list(tensors_in(args)):
            first = tensors[0]
            fresh = self.new_input(first.shape, first.dtype)
            if fresh.shape != first.shape:
                first.shape, first.strides = fresh.shape, fresh.strides
            self.input = first
            for tensor in tensors:
                tensor.source = INPUT
        return args
