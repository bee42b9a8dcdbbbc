"""Attributes, items and calls, on whatever kind of value a script has."""

import ast
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from stridelens.ops.base import limits
from stridelens.ops.graph.tensors import Tensor, Unknown, tensors_in

from . import applying, containers, libraries, modules, paths, plain, python, tensor_calls
from .run import Run
from .values import (
    MISSING,
    Class,
    Cursor,
    Function,
    Instance,
    Keywords,
    Members,
    Method,
    Partial,
    Stream,
    Super,
)

_PLAIN_BASES = ("Module", "object", "ABC", "Generic", "NamedTuple")


def _bound(found: Any, receiver: Any, cls: Class) -> Any:
    if not isinstance(found, Function) or found.decorator == "staticmethod":
        return found
    if found.decorator == "classmethod":
        return Method(cls, found.name, found)
    return found if receiver is cls else Method(receiver, found.name, found)


class Objects(Run):
    @abstractmethod
    def invoke(self, function: Function, args: list[Any], keywords: Keywords) -> Any: ...

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Instance):
            found = owner.attributes.get(name, MISSING)
            return self._inherited(owner, name) if found is MISSING else found
        if isinstance(owner, Tensor):
            return tensor_calls.attribute(self, owner, name)
        if isinstance(owner, Unknown):
            return self._of_unknown(owner, name)
        if isinstance(owner, Super):
            return self._inherited(owner.instance, name, owner.after)
        if isinstance(owner, Class):
            return self._of_class(owner, name)
        if isinstance(owner, Partial) and name in ("func", "keywords"):
            return owner.callee if name == "func" else owner.keywords
        if isinstance(owner, tuple) and len(owner) == 2 and name in ("values", "indices"):
            return owner[name == "indices"]  # of torch.max and its like
        return Method(owner, name) if isinstance(owner, (*plain.CONTAINERS, str)) else Unknown()

    def _of_unknown(self, owner: Unknown, name: str) -> Any:
        if name == "__name__" and paths.is_definite(owner):
            return paths.split(owner.path)[1]
        if owner.site is not None and modules.returns_self(name):
            return Method(owner, name)
        root = owner.root if tensor_calls.is_tensor_method(name) or name in ("T", "data") else ""
        if owner.path:
            return paths.outside(f"{owner.path}.{name}", root)
        return Unknown(owner.name and f"{owner.name}.{name}"[-200:], root=root, site=owner.site)

    def _of_class(self, cls: Class, name: str) -> Any:
        if name == "verify" and cls.derives_from("WeightsEnum"):
            return Partial(Unknown(path="typing.cast"), [cls], {})  # torchvision: None stays None
        found = cls.name if name == "__name__" else cls.find(name)
        return Unknown(f"{cls.name}.{name}") if found is MISSING else _bound(found, cls, cls)

    def _inherited(self, owner: Instance, name: str, after: Class | None = None) -> Any:
        cls = owner.cls
        if cls and (found := cls.find(name, after)) is not MISSING:
            if isinstance(found, Function) and found.decorator == "property":
                return self.call(Method(owner, name, found), [], {})
            return _bound(found, owner, cls)
        if name == "__class__":
            return python.type_of(self, owner)
        if name == "__dict__" or (owner.is_module and name == "_modules"):
            self.allow(len(owner.attributes) + len(owner.children or ()))
            entries = owner.attributes.items() if name == "__dict__" else modules.children(owner)
            return self.made(Members(owner, entries))
        if owner.is_module and name == "training":
            if not self.training:
                self.graph.note("The model is taken to be in eval mode, so self.training is False.")
            return self.training
        if owner.is_module and (found := modules.attribute(owner, name)) is not MISSING:
            return found
        if name == "__init__":
            return Method(owner, name)
        if cls and not all(paths.split(base)[1] in _PLAIN_BASES for base in cls.bases):
            return Unknown(f"self.{name}")
        return MISSING

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        if isinstance(owner, Instance) and owner.is_module:
            modules.set_attribute(self, owner, name, value)
        elif isinstance(owner, Instance | Class):
            self.store(owner.attributes, name, value)
        elif isinstance(owner, Tensor) and name == "data" and isinstance(value, Tensor):
            owner.shape, owner.dtype = value.shape or owner.shape, value.dtype

    def remove_attribute(self, owner: Any, name: str) -> None:
        if isinstance(owner, Instance) and self.branches:
            self.set_attribute(owner, name, Unknown(name, site=self.site()))
        elif isinstance(owner, Instance):
            owner.attributes.pop(name, None)
            (owner.children or {}).pop(name, None)

    @contextmanager
    def _passing_on(self, table: Any) -> Iterator[None]:
        self.spend(len(before := dict(table) if isinstance(table, Members) else {}))
        yield
        if isinstance(table, Members):
            for name in before.keys() - table.keys():
                self.remove_attribute(table.owner, name)
            for name, value in table.items():
                if isinstance(name, str) and value is not before.get(name, MISSING):
                    self.set_attribute(table.owner, name, value)

    def _special(self, owner: Any, name: str) -> Method | None:
        cls = owner.cls if isinstance(owner, Instance) else None
        found = cls.find(name) if cls else None
        return Method(owner, name, found) if isinstance(found, Function) else None

    def items(self, value: Any) -> Sequence[Any] | None:
        if isinstance(value, Stream):
            if value.was_read:
                return None
            value.was_read = True
        if isinstance(value, tuple | list | range):
            return None if id(value) in self.spoiled else value
        if own := self._special(value, "__iter__"):
            return self.items(self.call(own, [], {}))
        found: list[Any] | None = None
        if isinstance(value, dict | str):
            found = list(value)
        elif isinstance(value, Cursor):
            found = list(value.items)
        elif isinstance(value, Tensor):
            found = tensor_calls.items(value)
        elif isinstance(value, Instance) and value.children is not None:
            found = modules.items(value)
        elif isinstance(value, Instance) and value.cls and value.cls.derives_from("NamedTuple"):
            found = list(value.attributes.values())
        self.spend(len(found or ()) // (1 if isinstance(value, Tensor) else 8))
        return found

    def subscript(self, target: Any, index: Any) -> Any:
        if isinstance(target, Tensor):
            return tensor_calls.subscript(self, target, index)
        if isinstance(target, Unknown):
            return Unknown(root=target.root if isinstance(index, tuple | slice) else "")
        if isinstance(target, Members) and isinstance(index, str):
            return target.get(index, Unknown(index))  # a library keeps more there than we do
        if own := self._special(target, "__getitem__"):
            return self.call(own, [index], {})
        if isinstance(target, Instance) and target.children is not None:
            return modules.subscript(self, target, index)
        if isinstance(index, Tensor) and isinstance(index.values, int):
            index = index.values
        return plain.subscript(
            self, self.items(target) if isinstance(target, Instance) else target, index
        )

    def set_item(self, target: Any, index: Any, value: Any) -> None:
        if isinstance(target, list | dict):
            with self._passing_on(target):
                containers.set_item(self, target, index, value)
        elif isinstance(target, Instance) and target.children is not None:
            modules.set_item(self, target, index, value)
        elif isinstance(target, Tensor):
            tensor_calls.set_item(self, target, index, value)

    def operate(self, op: ast.operator, left: Any, right: Any) -> Any:
        if isinstance(left, Tensor) or isinstance(right, Tensor):
            return tensor_calls.operate(self, op, left, right)
        return plain.arithmetic(self, op, left, right)

    def call(self, callee: Any, args: list[Any], keywords: Keywords) -> Any:
        self.spend(2)
        self.depth += 1
        try:
            limits.CALL_DEPTH.check(self.depth)
            return self._call(callee, args, keywords)
        finally:
            self.depth -= 1

    def _call(self, callee: Any, args: list[Any], keywords: Keywords) -> Any:
        match callee:
            case Instance():
                return applying.apply(self, callee, args, keywords)
            case Unknown():
                return libraries.call(self, callee, args, keywords)
            case Method(function=Function() as function):
                return self._own_method(callee.receiver, function, args, keywords)
            case Method():
                return self._library_method(callee.receiver, callee.name, args, keywords)
            case Function():
                return self.invoke(callee, args, keywords)
            case Class():
                return self.instantiate(callee, args, keywords)
            case Partial():
                self.allow(len(callee.args) + len(callee.keywords))
                return self.call(callee.callee, callee.args + args, callee.keywords | keywords)
        self.weigh(args, keywords)
        if isinstance(callee, tuple | list | None) and any(tensors_in(args)):
            return self.fail(f"'{type(callee).__name__}' object is not callable", "TypeError")
        return tensor_calls.unfollowed(self, "call", args, keywords, "?(x)")

    def _own_method(
        self, owner: Any, function: Function, args: list[Any], keywords: Keywords
    ) -> Any:
        is_outermost = not (self.applying or self.building)
        if is_outermost and isinstance(owner, Instance) and function is applying.forward_of(owner):
            return applying.apply(self, owner, args, keywords)
        return self.invoke(function, [owner, *args], keywords)

    def _library_method(self, owner: Any, name: str, args: list[Any], keywords: Keywords) -> Any:
        if isinstance(owner, Tensor):
            return tensor_calls.method(self, owner, name, args, keywords)
        if isinstance(owner, Unknown):
            return owner
        if not isinstance(owner, Instance):
            with self._passing_on(owner):
                return containers.method(self, owner, name, args, keywords)
        self.weigh(args, keywords)
        if name == "__init__":
            base = self._library_base(owner.cls)
            return modules.set_up(self, owner, base, args, keywords) if base else None
        if name == "_conv_forward":
            return applying.convolve(self, owner, args)
        if name == "forward" and owner.hooks:  # only a call of the module runs them
            owner = replace(owner, hooks={})
        if name == "predict" or (name in ("forward", "call", "__call__") and not owner.cls):
            return applying.apply(self, owner, args[:1] if name == "predict" else args, keywords)
        if name in ("forward", "call", "__call__"):
            return applying.library_forward(self, owner, args, keywords)
        return modules.method(self, owner, name, args, keywords)

    def _library_base(self, cls: Class | None) -> str | None:
        bases = cls.bases if cls else ()
        return next((base for base in bases if modules.is_library_class(self, base)), None)

    def is_module_class(self, cls: Class) -> bool:
        has_forward = any(isinstance(cls.find(name), Function) for name in ("forward", "call"))
        library = cls.derives_from("Module", "Layer", "LightningModule") or self._library_base(cls)
        return has_forward or bool(library)

    def _set_fields(
        self, instance: Instance, cls: Class, args: list[Any], keywords: Keywords
    ) -> None:
        given = dict(zip(cls.fields or (), args, strict=False)) | keywords
        for name in cls.fields or ():
            value = given.get(name, MISSING if "**" in keywords else cls.find(name))
            instance.attributes[name] = Unknown(name) if value is MISSING else value
        self.allow(len(instance.attributes) * 8)
        if after := self._special(instance, "__post_init__"):
            self.call(after, [], {})

    def instantiate(self, cls: Class, args: list[Any], keywords: Keywords) -> Instance:
        instance = Instance(self.site(), cls, "Module" if self.is_module_class(cls) else "")
        is_module = instance.is_module
        self.building += is_module
        running, self.graph.running = self.graph.running, False
        try:
            if cls.fields is not None and not self._special(instance, "__init__"):
                self._set_fields(instance, cls, args, keywords)
            else:
                self.call(self._inherited(instance, "__init__"), args, keywords)
        finally:
            self.building -= is_module
            self.graph.running = running
        if is_module:
            self.modules.append(instance)
        return instance
