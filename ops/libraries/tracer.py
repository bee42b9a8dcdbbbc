"""The interpreter joined to a graph: what happens to tensors becomes steps."""

import ast
import re
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, NoReturn

from stridelens.ops.base.wording import listed
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph import layout, links
from stridelens.ops.graph.graph import Graph, Supplied
from stridelens.ops.graph.operation import Operation
from stridelens.ops.graph.shown import shown_call, shown_operation
from stridelens.ops.graph.steps import Label, Place, Step
from stridelens.ops.graph.tensors import Tensor, in_library, mapped, tensors_in
from stridelens.ops.interpreter.assumptions import Assumption
from stridelens.ops.interpreter.machine import Machine
from stridelens.ops.interpreter.source import Site, Source
from stridelens.ops.interpreter.values import (
    Class,
    Fault,
    Function,
    Keywords,
    Object,
    Unknown,
    Unsupported,
    unsupported,
)
from stridelens.ops.symbolic import sizes as symbolic

from .declare import TENSORS

MODULE = Class("module")  # what every library's layers and models inherit from
_STEP_COST = 24
_HOLDERS = (tuple, list, dict)
_CHANGES_LISTS = re.compile("append|extend|insert|pop|remove|reverse|sort|clear|update")
_ADDS_PARTS = re.compile(r"add_module|register_(module|buffer|parameter)|append|extend|setattr")
_CHANGES_ITS_LIST = re.compile(r"shuffle|heap\w+|insort\w*")
_LOSS = re.compile(r"^(torch\.nn|keras|mindspore)\..*(Loss|_loss|cross_?entropy\w*)$")
_KEEPS_ITS_INPUT = re.compile("Identity|Dropout|DropPath|StochasticDepth")
_RESIZES = ("resize_", "resize_as_", "set_", "as_strided_", "swapaxes_")
# These are known to leave the shapes of a model alone.
_HARMLESS = re.compile(
    r"(torch\.(optim|save|onnx|cuda|nn\.(init|utils\.clip))|logg|torchinfo|torchsummary"
    r"|keras\.(utils|optimizers))|(load_)?state_dict$|(named_)?(parameters|buffers)$|zero_grad$"
    r"|mindspore\.(load_param_into_net|save_checkpoint)|trainable_params$|get_parameters$"
    r"|(flatten|reset)_parameters$|compile$|summary$|fit$|save|backward$"
    r"|(detach|zero_|fill_|normal_|uniform_)$"
)
Notes = dict[Assumption | str, dict[str, None]]


class InputFound(Exception):
    """A variable that the text never sets turns out to be the input, so reading starts again."""


class ModelRan(Exception):
    """The script goes on to run its model again and again, as training does. That adds nothing."""


@dataclass(eq=False)
class Run:
    """A call of a whole model from the script, which added the steps from `start` to `end`."""

    model: Object
    site: Site | None
    start: int
    end: int = 0
    result: Any = None
    inputs: list[Tensor] = field(default_factory=list)
    repeats: int = 0
    is_direct: bool = False  # it is given inputs of known shapes, and not what other steps made
    notes: Notes = field(default_factory=dict)


class RecordedCall(NamedTuple):
    """A call that can be replayed on other tensors."""

    callee: Any
    args: list[Any]
    keywords: Keywords
    result: Any
    site: Site | None


def is_module(value: Any) -> bool:
    return isinstance(value, Object) and MODULE in value.cls.mro


def flowing(*values: Any) -> list[Tensor]:
    return [each for each in tensors_in(values, 4) if each.source is not None]


def sentences(*notes: Notes) -> list[str]:
    merged: Notes = {}
    for kind, names in (pair for each in notes for pair in each.items()):
        merged.setdefault(kind, {}).update(names)
    return [
        kind if isinstance(kind, str) else kind.value.format(listed(list(names)[:4]))
        for kind, names in merged.items()
    ]


class Tracer(Machine):
    """`shape` replaces that of the input with the number `target`.

    A `lenient` reading is after one layer, and overlooks how its name is spelt and what is missing
    around it.
    """

    def __init__(
        self, source: Source, shape: Shape | None, supplied: Supplied | None, lenient: bool
    ) -> None:
        super().__init__(source)
        self.graph, self.shape, self.target, self.lenient = Graph(supplied), shape, 0, lenient
        self.modules: list[Object] = []  # in the order in which they were built
        self.imported_modules: set[int] = set()  # the ids of those that an import built
        self.inner_modules: set[int] = set()  # and of those that another's constructor built
        self.unknown_layers: list[Unknown] = []
        self.unknown_calls: list[tuple[str, Site | None]] = []  # of imported names, by path
        self.unknown_inputs: list[Shape] = []  # what the script gives to models from elsewhere
        self.running: list[tuple[Object, str]] = []  # the modules being called, with their names
        self.names: dict[int, str] = {}  # each module's first place in its model, by its id
        self.runs: list[Run] = []
        self.run: Run | None = None
        self.notes: Notes = {}
        self.faults: list[tuple[int, Object | None]] = []  # outside runs, and what was being built
        self.libraries: dict[int, str] = {}  # by step
        self.state: Keywords = {}  # for each library's own use
        self.previous: Tensor | None = None  # in a list of bare calls, the result so far
        self.entered_at: ast.AST | None = None  # the call whose unknown argument became an input
        self.target_input: tuple[ast.AST, Shape | None] | None = None  # the Input that is replaced
        self.twin_targets: list[int] = []  # the number of each input that it has made
        self.checks_dtypes = True
        self.is_scripted = False  # the text makes the calls, so a new module is training
        self.declared: dict[int | None, Any] = {}  # the shape of each symbolic input, by its source
        self.tape: list[RecordedCall] = []  # what is done to Keras's tensors outside any layer
        self.order_doubt = ""
        self.replaced: Shape | None = None  # the input shape that `shape` stands in for

    @property
    def library(self) -> str:
        """That of a tensor which the text does not make itself."""
        return "torch"

    @property
    def owner(self) -> str:
        return self.running[-1][1] if self.running else ""

    def assume(self, assumption: Assumption | str, name: str = "") -> None:
        is_aside = self.module.names is not self.globals and not self.run
        if assumption is Assumption.CHECK and is_aside and not any(map(is_module, self.building)):
            return  # no shape rests on what a project's other files check, as of data or paths
        (self.run.notes if self.run else self.notes).setdefault(assumption, {})[name] = None

    def type_of(self, value: Any) -> Class | None:
        return TENSORS[value.library] if isinstance(value, Tensor) else super().type_of(value)

    def built(self, instance: Object) -> None:
        if is_module(instance):
            instance.is_plain = True
            self.modules.append(instance)
            if self.importing:
                self.imported_modules.add(id(instance))
            if any(map(is_module, self.building)):
                self.inner_modules.add(id(instance))

    def label(
        self, name: str, call: str, names: tuple[str, ...] = (), built: Site | None = None
    ) -> Label:
        """For the step that is added next. A layer's name is whole; any other's is not yet."""
        self.spend(_STEP_COST)
        self.graph.doubt, self.graph.lost = self.doubt or self.order_doubt, self.lost
        self.graph.is_running, self.graph.is_caught = self.run is not None, bool(self.handlers)
        whole = f"{self.owner}.{name}" if self.owner and not built else name
        return Label(whole[-200:], call, Place(self.site(), built, self.callers, names))

    def added(self, result: Any, count: int) -> Any:
        """Call this with what the graph gave, and the number of steps that it had before."""
        for step in self.graph.steps[count:]:
            if step.fault and self.catches(step.fault):
                self.graph.steps.pop()
                self.fail(step.fault)
            if step.fault and not self.run and not step.sources:
                self.faults.append((step.index, next(iter(self.building), None)))
            self.guesses += step.output_shape is None
            self.libraries[step.index] = next(tensors_in(result), Tensor()).library
        return result

    def weigh(self, *values: Any) -> list[Any]:
        """Pay for arguments that will be searched for tensors, and give what they hold."""
        level, found = list(values), []
        for _ in range(5):
            found += level
            if not (inner := [each for each in level if isinstance(each, _HOLDERS)]):
                break
            self.spend(sum(map(len, inner)))
            level = [x for v in inner for x in (v.values() if isinstance(v, dict) else v)]
        return found

    def latest(self) -> list[Tensor]:
        """What a step that names no input gets. It is never another model's last step."""
        is_first = self.run and self.run.start == len(self.graph.steps)
        if self.run and is_first:
            return self.run.inputs[:1]
        return [in_library(self.library, each) for each in self.graph.latest()]

    def leave_loop(self) -> NoReturn:
        self.assume(Assumption.LOOP, self.where())
        raise ModelRan

    def record(self, callee: Any, args: list[Any], keywords: Keywords, result: Any) -> Any:
        if not self.running and any(each.library == "keras" for each in tensors_in(result)):
            given = mapped([args, keywords], lambda each: each)  # a list may change later
            self.tape.append(RecordedCall(callee, given[0], given[1], result, self.site()))
        return result

    def unknown_step(
        self, name: str, call: str, inputs: list[Tensor], reason: str, built: Site | None = None
    ) -> Any:
        count, label = len(self.graph.steps), self.label(name, call, built=built)
        return self.added(self.graph.unknown(label, inputs or self.latest(), reason), count)

    def apply(self, operation: Operation, title: str, args: list[Any], keywords: Keywords) -> Any:
        """A function or a method of a tensor."""
        held = self.weigh(args, keywords)
        name, call = shown_operation(title, args, keywords)
        unknown = next((each for each in held if isinstance(each, Unknown)), None)
        if unknown and not flowing(args, keywords) and not operation.writes(keywords):
            if self.run and operation.listed and not any(tensors_in([args, keywords])):
                return self.unknown_step(name, call, [], str(unsupported(unknown)))
            only_moves = isinstance(held[2], Tensor) and not operation.listed  # as `to` does
            if not self.running and operation.takes_tensor_first and not only_moves:
                return Unknown(
                    origin=unknown.origin if unknown is held[2] or operation.kind == "merge" else ""
                )
        label = self.label(name, call, operation.signature.positional[operation.is_method :])
        return self.add(operation, label, args, lambda: operation.bind(title, args, keywords))

    def add(
        self, operation: Operation, label: Label, args: list[Any], bind: Any, /, **fields: Any
    ) -> Any:
        count = len(self.graph.steps)
        try:
            given = bind()
            for name in operation.loose:
                if isinstance(given.get(name), Unknown):
                    del given[name]
                    self.assume(Assumption.SETTING, name)
            if operation.converts:
                given = mapped(given, partial(in_library, operation.library))
            if operation.library in ("torch", "mindspore") and any(
                t.library != operation.library and t.shape is not None for t in tensors_in(given)
            ):
                raise Unsupported("it is given a tensor of another library")
        except Fault as fault:
            inputs = list(tensors_in(args))
            return self.added(
                self.graph.fail(label, inputs, fault, operation="call", keep=True), count
            )
        except Unsupported as reason:
            return self.added(self.graph.unknown(label, flowing(args), str(reason)), count)
        target = given.get("out") or (operation.writes(given) and next(iter(given.values())))
        if not self.checks_dtypes:
            given = {key: self.without_dtype(value) for key, value in given.items()}
        result = self.added(operation.apply(self.graph, label, given, **fields), count)
        self.spend(len(result) if isinstance(result, tuple) else 0)
        if isinstance(target, Tensor) and isinstance(result, Tensor):
            self.write(target, result, operation.kind == "reshape" or "out" in given)
            return target
        return result

    def without_dtype(self, value: Any) -> Any:
        return (
            replace(value, dtype="")
            if isinstance(value, Tensor) and "float" in value.dtype
            else value
        )

    def write(self, target: Tensor, result: Tensor, may_reshape: bool) -> None:
        """Change a tensor in place, and with it the one that it is a view of."""
        if may_reshape and (result.shape, result.strides) != (target.shape, target.strides):
            if target.is_shared and result.shape:
                self.lose("reshapes in place a tensor that may have another name")
            target.shape, target.strides = None if self.doubt else result.shape, result.strides
        target.source, target.values, target.is_side = result.source, None, result.is_side
        target.ends = None
        if base := target.base:
            base.values = base.ends = None
            if result.source is not None and not may_reshape:
                base.source, base.is_side = result.source, True

    def new_input(self, shape: Shape | None = None, dtype: str = "", library: str = "") -> Tensor:
        is_target = len(self.graph.input_shapes) == self.target or shape is None
        if library == "keras" and self.node:  # a script may build its model once more, to predict
            self.target_input = (self.node, shape) if is_target else self.target_input
            is_target = self.target_input == (self.node, shape)
            self.twin_targets += [len(self.graph.input_shapes)] * is_target
        made = self.graph.input(self.shape if self.shape and is_target else shape, dtype)
        made.library = library or self.library
        self.replaced = shape if shape and symbolic.terms(made.shape) != shape else self.replaced
        self.graph.uses.clear()
        return made

    def entering(self, args: list[Any], is_model: bool = False) -> list[Any]:
        """The arguments of a layer or a model. Those that the script itself gives it are inputs."""
        if self.running or self.building or flowing(args):
            return args
        if self.importing:  # a file's test of its own model is not the one that is asked about
            raise Unsupported
        if args and isinstance(first := args[0], Unknown):
            if self.node and self.node is self.entered_at and "loop" in self.doubt:
                self.leave_loop()
            if self.graph.input_shapes and not is_model:
                return args
            if first.origin and not self.graph.input_shapes:
                raise InputFound(first.origin)
            made, self.entered_at = self.new_input(), self.node
            self.frame.names.update({n: made for n, v in self.frame.names.items() if v is first})
            return [made, *args[1:]]
        if self.declared and not is_model and all(t.library == "keras" for t in tensors_in(args)):
            return args  # a constant among symbolic tensors, such as positions to embed
        for number, tensor in enumerate(dict.fromkeys(tensors_in(args))):
            made = self.graph.input(tensor.shape) if number else self.new_input(tensor.shape)
            if symbolic.terms(made.shape) != symbolic.terms(tensor.shape):
                tensor.shape, tensor.strides, tensor.values = made.shape, made.strides, None
            tensor.source, tensor.ends = made.source, None
        return args

    def report(self, fault: Fault) -> None:
        if self.unfollowed and not self.run and not self.doubt:
            # An import can fill a registry of models, in which a name is then missing here.
            said = f"{fault.raises} ({fault.cause or fault.message})".removesuffix(" ()")
            self.lost = self.lost or (
                f"{self.where()} raises {said}, unless {next(iter(self.unfollowed))} prevents that"
            )
        elif self.run or not self.doubt:
            name = "assert" if isinstance(self.statement, ast.Assert) else fault.raises
            text = Site(self.source, self.statement, self.statement).text()
            count, inputs = len(self.graph.steps), self.latest() if self.run else []
            self.added(self.graph.fail(self.label(name, text), inputs, fault, keep=True), count)

    def part_of(self, value: Any) -> Any:
        if not isinstance(value, Tensor):
            return super().part_of(value)
        if value.shape is None or value.source is None:
            return Tensor(source=value.source, library=value.library)
        reason = "it is taken apart, and may be a list of tensors that each need a shape"
        return self.unknown_step("item", "x[…]", [value], reason)

    def either(self, first: Any, second: Any) -> Any:
        kinds = [each.cls for each in (first, second) if is_module(each)]
        if len(kinds) == 2 and all(
            not k.node and _KEEPS_ITS_INPUT.fullmatch(k.name) for k in kinds
        ):
            # As in `DropPath(p) if p > 0 else nn.Identity()`, where no shape depends on the choice.
            return second if first.cls.name == "Identity" else first
        if not (isinstance(first, Tensor) and isinstance(second, Tensor)):
            return super().either(first, second)

        def compute(step: Step) -> Tensor:
            if first.shape != second.shape:
                raise Unsupported(
                    f"it is {first.shape} or {second.shape}, by a condition that is not known"
                )
            is_packed = all(
                t.strides and layout.matches(t.sizes, t.strides, layout.packed(t.sizes))
                for t in (first, second)
            )
            strides = first.strides if is_packed or first.strides == second.strides else None
            reads = dict.fromkeys(map(id, (first, second)), links.same(first.rank))
            return Tensor(
                first.shape, first.dtype * (first.dtype == second.dtype), strides, reads=reads
            )

        word = "loop" if isinstance(self.statement, ast.For | ast.While) else "if"
        count, label = len(self.graph.steps), self.label(word, "x if … else y")
        return self.added(self.graph.add(label, "other", [first, second], compute), count)

    def unknown_call(self, callee: Any, args: list[Any], keywords: Keywords, reason: str) -> Any:
        held = self.weigh(args, keywords)
        if (
            getattr(callee, "name", "") in ("forward", "call")
            and isinstance(callee, Function)
            and self.run
        ):
            return self.unknown_step(
                "output", "…", flowing(args), reason or "its call cannot be traced"
            )
        if not isinstance(
            callee, Unknown | Tensor | Object
        ):  # one of ours, on values that it cannot use
            if args and is_module(args[0]) and _ADDS_PARTS.fullmatch(getattr(callee, "name", "")):
                self.invalidate(args[0].attributes.get("_modules"))
            return Unknown(holders=tuple(args[:8]))
        site, name = getattr(callee, "site", None), getattr(callee, "name", "") or "call"
        holders, last = getattr(callee, "holders", (callee,)), name.rpartition(".")[2]
        if isinstance(callee, Unknown) and callee.path and len(self.unknown_calls) < 1000:
            self.unknown_calls.append((callee.path, self.site()))
        if site and args and isinstance(args[0], Tensor) and args[0].shape:
            self.unknown_inputs.append(args[0].shape)
        if _LOSS.search(name):
            self.assume(Assumption.LOSS)
        inputs = flowing(args, keywords, [each for each in holders if isinstance(each, Tensor)])
        for each in holders if _CHANGES_LISTS.fullmatch(last) else ():
            self.invalidate(each)
        for each in args if _CHANGES_ITS_LIST.fullmatch(last) else ():
            self.invalidate(each)
        is_in_place = last.endswith("_") and not last.startswith("_")
        for each in tensors_in([*holders, *args[:1]], 1) if is_in_place else ():
            self.write(each, Tensor(source=each.source, is_side=True), last in _RESIZES)
        is_statement = isinstance(self.statement, ast.Expr) and self.statement.value is self.node
        is_outside = not self.running and not self.building and not self.importing
        if is_outside and args and not is_statement and "loop" in self.doubt and not inputs:
            if any(map(is_module, holders)):  # it trains one of several models that it may be
                self.leave_loop()
        elif inputs and (site or is_in_place or not is_statement):
            return self._unfollowed(callee, name, inputs, shown_call(name[-60:], args, keywords))
        at_risk = any(map(is_module, (*held, *holders))) or (
            is_statement
            and (self.run or self.building)
            and any(isinstance(v, Tensor | list | dict) for v in args)
        )
        if at_risk and not _HARMLESS.match(name) and (is_statement or not last[:1].isupper()):
            self.assume(Assumption.HELPER, name[-60:])
        origin = getattr(callee, "origin", "")
        if origin and origin != name and last in TENSORS["torch"].attributes:
            return Unknown(origin=origin)
        result = Unknown(site=self.site(), holders=holders if not site else ())
        if re.search(r"\b(nn|layers)\.(?!\w*Loss)[A-Z]\w*$", name) and not self.building:
            self.unknown_layers.append(result)
        return result

    def _unfollowed(self, callee: Any, name: str, inputs: list[Tensor], call: str) -> Any:
        if not (site := getattr(callee, "site", None)):
            last = name.rpartition(".")[2]
            return self.unknown_step(last, call, inputs, f"{last} is not a function known here")
        title = site.text().partition("(")[0]
        own = self.names.get(id(callee)) or callee_name(self.node) or title
        return self.unknown_step(
            own, site.text(), inputs, f"{title} is not a layer known here", site
        )


def callee_name(node: ast.AST | None) -> str:
    """The last name of what a call calls, such as `conv` in `self.conv(x)`."""
    function = node.func if isinstance(node, ast.Call) else None
    return function.attr if isinstance(function, ast.Attribute) else getattr(function, "id", "")
