"""Matching a call's arguments to parameters, for the text's functions and a library's alike."""

import ast
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from stridelens.ops.base.errors import closest
from stridelens.ops.base.wording import counted, listed

from .values import MORE, Fault, Keywords, Unknown


class UnknownKeyword(Fault):
    """`meant` is the parameter that it most resembles, if any."""

    def __init__(self, function: str, keyword: str, known: Sequence[str]) -> None:
        self.keyword, self.meant = keyword, closest(keyword, known)
        way_out = f"Write {self.meant}" if self.meant else f"It takes {listed(known or ['none'])}"
        super().__init__("", f"{function} has no argument {keyword[:40]}. {way_out}", "TypeError")


@dataclass(frozen=True, eq=False)
class Signature:
    """`star` and `double_star` name the parameters that take the rest, if there are any."""

    positional: tuple[str, ...]
    keyword_only: tuple[str, ...]
    defaults: Mapping[str, Any]
    star: str = ""
    double_star: str = ""

    @classmethod
    def of(cls, node: ast.arguments, evaluate: Callable[[ast.expr], Any]) -> "Signature":
        positional = tuple(each.arg for each in (*node.posonlyargs, *node.args))
        keyword_only = tuple(each.arg for each in node.kwonlyargs)
        names = (*positional[len(positional) - len(node.defaults) :], *keyword_only)
        written = zip(names, [*node.defaults, *node.kw_defaults], strict=True)
        defaults = {name: evaluate(each) for name, each in written if each}
        star, double_star = (each.arg if each else "" for each in (node.vararg, node.kwarg))
        return cls(positional, keyword_only, defaults, star, double_star)

    @classmethod
    def parse(cls, text: str) -> "Signature":
        """From parameters as Python writes them, with literal defaults."""
        node = ast.parse(f"(lambda {text}: 0)", mode="eval").body
        assert isinstance(node, ast.Lambda)
        return cls.of(node.args, ast.literal_eval)

    @cached_property
    def names(self) -> tuple[str, ...]:
        return (*self.positional, *self.keyword_only)

    @cached_property
    def required(self) -> tuple[str, ...]:
        return tuple(name for name in self.names if name not in self.defaults)

    def given(self, function: str, args: Sequence[Any], keywords: Keywords) -> Keywords:
        """The arguments by name, without defaults. Raises what Python would."""
        found = dict(zip(self.positional, args, strict=False))
        if self.star:
            found[self.star] = Unknown() if MORE in keywords else tuple(args[len(found) :])
        elif len(args) > len(found):
            most = counted(len(found), "argument")
            cause = f"{function} takes at most {most} by position, and got {len(args)}"
            raise Fault("", cause, "TypeError")
        others = {}
        for name, value in keywords.items():
            if name in self.names and name in found:
                raise Fault("", f"{function} got {name} twice", "TypeError")
            if name in self.names:
                found[name] = value
            elif self.double_star or name == MORE:
                others[name] = value
            else:
                raise UnknownKeyword(function, name, self.names)
        if self.double_star:
            found[self.double_star] = Unknown() if MORE in keywords else others
        if MORE in keywords:
            return {name: Unknown(name) for name in self.names} | found
        if missing := [name for name in self.required if name not in found]:
            raise Fault("", f"{function} needs {listed(missing)}", "TypeError")
        return found

    def bind(self, function: str, args: Sequence[Any], keywords: Keywords) -> Keywords:
        return {**self.defaults, **self.given(function, args, keywords)}
