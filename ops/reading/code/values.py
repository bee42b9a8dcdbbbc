"""What a script can hold besides plain data, tensors and unknowns. None reaches a real object."""

from __future__ import annotations

import ast
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.graph.places import Site
from stridelens.ops.graph.rules import Rule
from stridelens.ops.operators.request import Operator

MISSING: Any = object()
ANY_DTYPE = "?"  # of a layer whose dtype the text does not tell; empty means the default
Keywords = dict[str, Any]


@dataclass(eq=False, slots=True)
class Scope:
    """`outer` has the scope of each name that was declared global or nonlocal."""

    parent: Scope | None = None
    names: dict[str, Any] = field(default_factory=dict)
    outer: dict[str, Scope] = field(default_factory=dict)
    cls: Class | None = None  # whose body this is

    def holder(self, name: str) -> Scope | None:
        scope: Scope | None = self.outer.get(name, self)
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope


@dataclass(eq=False, slots=True)
class Function:
    """`decorator` is "staticmethod", "classmethod" or "property"; others change no shape."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: Keywords
    owner: Class | None = None
    decorator: str = ""
    was_called: bool = False

    @property
    def name(self) -> str:
        return self.node.name if isinstance(self.node, ast.FunctionDef) else "lambda"

    @property
    def positional(self) -> list[str]:
        return [each.arg for each in (*self.node.args.posonlyargs, *self.node.args.args)]

    def required(self, skipped: int = 0) -> list[str]:
        names = (*self.positional[skipped:], *(each.arg for each in self.node.args.kwonlyargs))
        return [name for name in names if name not in self.defaults]


@dataclass(eq=False, slots=True)
class Class:
    """`lineage` is the class and those of the script that it derives from, nearest first.

    `bases` are the paths of those from outside. `fields` are set for a dataclass or a named tuple.
    """

    name: str
    node: ast.ClassDef | None = None
    attributes: Keywords = field(default_factory=dict)
    lineage: list[Class] = field(default_factory=list)
    bases: tuple[str, ...] = ()
    fields: tuple[str, ...] | None = None

    def find(self, name: str, after: Class | None = None) -> Any:
        start = self.lineage.index(after) + 1 if after in self.lineage else 0
        for each in self.lineage[start:]:
            if name in each.attributes:
                return each.attributes[name]
        return MISSING

    def derives_from(self, *names: str) -> bool:
        return any(base.rpartition(".")[2] in names for base in self.bases)


@dataclass(eq=False, slots=True)
class Instance:
    """An object of the script's `cls`, a library's layer, or both.

    `library` is the library class that it is or derives from, such as "Conv2d" or "Sequential".
    `operation` computes such a layer from its `settings`, unless they hold an `error`. A container
    has `children`. `name` is its place in the model, once that is known.
    """

    site: Site | None
    cls: Class | None = None
    library: str = ""
    attributes: Keywords = field(default_factory=dict)
    children: Keywords | None = None
    operation: Operator | Rule | None = None
    settings: Keywords = field(default_factory=dict)
    by_position: int = 0
    text: str = ""
    error: Error | None = None
    dtype: str = ""
    name: str | None = None
    was_applied: bool = False
    hooks: dict[str, list[Any]] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return self.cls.name if self.cls else self.library

    @property
    def is_module(self) -> bool:
        return bool(self.library)


@dataclass(eq=False, slots=True)
class Method:
    """The script's own `function`, or else the library's method `name`, with its receiver."""

    receiver: Any
    name: str
    function: Function | None = None


@dataclass(eq=False, slots=True)
class Super:
    instance: Instance
    after: Class


@dataclass(eq=False, slots=True)
class Partial:
    callee: Any
    args: list[Any]
    keywords: Keywords


@dataclass(eq=False, slots=True)
class Cursor:
    """What `iter` returns."""

    items: Iterator[Any]


class Stream(list[Any]):
    """What a generator, a zip or the like would give. How much a second reader gets is unknown."""

    def __init__(self, items: Iterable[Any] = (), was_read: bool = False) -> None:
        super().__init__(items)
        self.was_read = was_read


class Members(dict[str, Any]):
    """`__dict__` or `_modules`: a copy, whose changes must be passed on to its `owner`."""

    def __init__(self, owner: Instance, entries: Iterable[tuple[str, Any]]) -> None:
        super().__init__(entries)
        self.owner = owner
