"""`nn.Cell`, and the cells that hold others."""

from functools import partial
from typing import Any

from stridelens.ops.graph.arguments import covered, require
from stridelens.ops.graph.tensors import Tensor, tensors_in
from stridelens.ops.interpreter import objects
from stridelens.ops.interpreter.objects import call, items, stream
from stridelens.ops.interpreter.values import (
    LIBRARY,
    MISSING,
    MORE,
    Class,
    Descriptor,
    Fault,
    Function,
    Keywords,
    Object,
    Unknown,
    Unsupported,
    method,
)
from stridelens.ops.libraries import modules
from stridelens.ops.libraries.torch import containers, module
from stridelens.ops.libraries.torch.module import children
from stridelens.ops.libraries.tracer import MODULE, Tracer, flowing, is_module

from .tensors import set_data

CELL = LIBRARY["mindspore.nn.Cell"] = Class("Cell", (MODULE,))
SEQUENTIAL = LIBRARY["mindspore.nn.SequentialCell"] = Class("SequentialCell", (CELL,))
CELL_LIST = LIBRARY["mindspore.nn.CellList"] = Class("CellList", (CELL,))
_NOT_FOLLOWED = """
    IGNORE_LIST T_destination add_flags add_flags_recursive arguments_key bprop_debug buffers
    cast_inputs cell_init_args cell_type check_names check_names_and_refresh_name cls_name compile
    compile_and_run compile_cache compile_phase compiled create_time enable_backward_hook
    exist_names exist_objs extend_repr generate_scope global_cells grad_ops_label has_bprop
    init_parameters_data is_top_cell jit_config_dict load_state_dict mixed_precision_type
    named_buffers offload parallel_parameter_merge_net_dict parallel_parameter_name_list
    param_prefix parameter_layout_dict parameters_and_names parameters_broadcast_dict
    parameters_dict phase phase_cache pipeline_segment pipeline_stage recompute
    remove_redundant_parameters requires_grad run_construct shard state_dict to to_empty
    total_instance_count trainable_params untrainable_params
"""


def is_cell(value: Any) -> bool:
    return isinstance(value, Object) and CELL in value.cls.mro


@method(CELL, "__init__")
def initialise(tracer: Tracer, self: Object, auto_prefix: Any = True, flags: Any = None) -> None:
    self.attributes |= {"_modules": tracer.new({}), "training": False}


@method(CELL, "__setattr__ __delattr__")
def _set_attribute(tracer: Tracer, self: Object, name: str, value: Any = MISSING) -> None:
    held, old = self.attributes.get("_modules", {}), self.attributes.get(name)
    has_parameter = any(each.is_parameter for each in tensors_in(value, 1))
    if _is_parameter(old) and isinstance(value, Tensor) and not value.is_parameter:
        set_data(tracer, self.attributes[name], value)
        return
    is_primitive = is_module(value) and not is_cell(value)  # it may replace one that a layer runs
    if "fixed" in self.state and (name in self.state["fixed"] or is_primitive):
        tracer.lose(f"sets {name} of a layer that is built already")
    if isinstance(self.cls.find(name), Descriptor):
        objects.store(tracer, self, name, value)
    elif is_cell(value) or (name in held and isinstance(value, Unknown | None)):
        held = children(tracer, self)
        tracer.touch(self.attributes).pop(name, None)
        tracer.touch(held)[name] = value
    elif name in held or (_is_parameter(old) and not _is_parameter(value)):
        tracer.lose(f"replaces {name} with another kind of value")
    else:
        if has_parameter or is_module(value):
            children(tracer, self)
        if has_parameter and not isinstance(value, Tensor):
            self.attributes |= modules.other_weights(None)
        objects.store(tracer, self, name, value)


def _is_parameter(value: Any) -> bool:
    return isinstance(value, Tensor) and value.is_parameter


@method(CELL, "__getattr__")
def _get_attribute(tracer: Tracer, self: Object, name: str) -> Any:
    held = self.attributes.get("_modules", {})
    if name in held and name not in _NOT_FOLLOWED.split():
        return held[name]
    if name == "training":
        return False
    if name in ("_cells", "_params") or (name.startswith("register_") and "forward" in name):
        tracer.lose(f"uses {name}")
    is_own = (
        name.startswith(("_", "get_", "set_", "register_", "update_"))
        or name in _NOT_FOLLOWED.split()
    )
    if is_own or id(held) in tracer.invalid:
        return Unknown(name, holders=(self,))
    return objects.no_attribute(self, self.cls, name, [*held, *self.attributes])


CELL.attributes["__call__"] = Function("__call__", partial(module.call_module, "construct"))
method(CELL, "__init_subclass__")(partial(module.on_subclass, "construct"))
method(CELL, "apply")(module.apply)
method(CELL, "set_train")(module.train)
method(CELL, "cells")(lambda tracer, self: [each for _, each in module.registered(tracer, self)])
method(CELL, "name_cells")(lambda tracer, self: tracer.new(dict(module.registered(tracer, self))))
method(CELL, "insert_param_to_cell")(
    lambda tracer, self, param_name, param: _set_attribute(tracer, self, param_name, param)
)


@method(CELL, "cells_and_names")
def _all_cells(tracer: Tracer, self: Object) -> Any:
    def inner(cell: Object) -> list[tuple[str, Any]]:
        return [pair for pair in module.registered(tracer, cell) if objects.truth(tracer, pair[1])]

    return stream(tracer, modules.descendants(tracer, self, "", inner))


@method(CELL, "to_float")
def _mixed_precision(tracer: Tracer, self: Object, dst_type: Any) -> Object:
    tracer.checks_dtypes = False
    return self


@method(CELL, "construct")
def _no_construct(tracer: Tracer, self: Object, *args: Any, **keywords: Any) -> Any:
    name = self.cls.name
    if self.cls.may_have_more:
        reason = f"{name} has no construct in this text"
        return tracer.unknown_step(name.lower(), f"{name}(…)", flowing(args), reason, self.site)
    if CELL_LIST in self.cls.mro:
        raise Fault("", "It only holds cells: loop over them", "NotImplementedError")
    cause = f"{name} has no method named construct, which is what MindSpore calls"
    raise Fault("For 'Cell', the method 'construct' is not defined.", cause, "AttributeError")


@method(CELL, "insert_child_to_cell")
def _insert(tracer: Tracer, self: Object, child_name: Any, child_cell: Any) -> None:
    if child_cell is None:
        tracer.lose("puts None among cells")
    is_allowed = is_cell(child_cell) or isinstance(child_cell, Unknown | None)
    require(is_allowed, "Only a cell can be a layer, and an operator of ops is none", "TypeError")
    module.add_module(tracer, self, child_name, child_cell)


@method(SEQUENTIAL, "append")
@method(CELL_LIST, "append")
def _append(tracer: Tracer, self: Object, cell: Any) -> None:
    _insert(tracer, self, str(len(children(tracer, self))), cell)


@method(CELL_LIST, "extend __iadd__")
def _extend(tracer: Tracer, self: Object, cells: Any) -> Object:
    require(not isinstance(cells, tuple), "It takes its cells in a list", "TypeError")
    try:
        covered(isinstance(cells, list))
        for each in items(tracer, cells):
            _append(tracer, self, each)
    except Unsupported:
        tracer.invalidate(children(tracer, self))
    return self


@method(CELL_LIST, "__init__")
def _cell_list(tracer: Tracer, self: Object, *args: Any, auto_prefix: Any = True) -> None:
    initialise(tracer, self)
    _extend(tracer, self, args[0] if len(args) == 1 else [])


def _sequential(tracer: Tracer, args: list[Any], keywords: Keywords) -> None:
    self, *cells = args
    initialise(tracer, self)
    if len(cells) == 1 and isinstance(tracer.known(cells[0]), dict) and not keywords:
        if "OrderedDict(" not in tracer.source.text:  # the interpreter has one class for both
            tracer.lose("gives SequentialCell what may be a plain dictionary")
        for name, each in cells[0].items():
            _insert(tracer, self, name, each)
    else:
        is_listed = len(cells) == 1 and not is_module(cells[0])
        _extend(tracer, self, Unknown() if MORE in keywords else cells[0] if is_listed else cells)


SEQUENTIAL.attributes["__init__"] = Function("SequentialCell", _sequential)
SEQUENTIAL.attributes["construct"] = containers.SEQUENTIAL.attributes["forward"]
method(SEQUENTIAL, "cell_list", "property")(items)


@method(SEQUENTIAL, "__getitem__")
@method(CELL_LIST, "__getitem__")
def _get_item(tracer: Tracer, self: Object, index: Any) -> Any:
    held = items(tracer, self)
    is_there = not isinstance(index, int) or -len(held) <= index < len(held)
    require(is_there, f"There is no cell {index} among {len(held)}", "IndexError")
    found = objects.get_item(tracer, held, index)
    if not isinstance(found, list):
        return found
    covered(not self.cls.node)  # a slice calls the subclass's constructor
    return call(tracer, self.cls, [found])


for _kind in (SEQUENTIAL, CELL_LIST):
    for _name in ("__iter__", "__len__"):
        _kind.attributes[_name] = containers.LIST.attributes[_name]
    method(_kind, "__setitem__ __delitem__ insert")(
        lambda tracer, self, *args: tracer.invalidate(children(tracer, self))
    )
