"""mindspore.mint, which has PyTorch's signatures and rules, and few kernels outside Ascend."""

import re
from dataclasses import replace
from functools import partial

from stridelens.ops.base.errors import Error
from stridelens.ops.compute.formats import INTEGERS
from stridelens.ops.dialects import torch
from stridelens.ops.geometry.plan import Plan
from stridelens.ops.operators import arguments, layout
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.invalid_calls import InvalidCall, quoted
from stridelens.ops.operators.request import Operator, Request
from stridelens.ops.operators.signature import Kind, Param, is_integer, is_integers

from . import framework, resize
from .framework import MINDSPORE

_SHARED = re.compile(
    r"nn\.(Conv\dd|ConvTranspose2d|MaxPool2d|(Adaptive)?AvgPool\dd|AdaptiveMaxPool[12]d"
    r"|(Zero|Constant|Reflection|Replication)Pad\dd|Upsample)"
    r"|F\.(conv\dd|conv_transpose2d|max_pool2d|(adaptive_)?avg_pool\dd|adaptive_max_pool[12]d"
    r"|pad|interpolate)"
)
_COPYING = re.compile("Reflection|Replication")
_LACKS = ("device", "antialias", "output_size")
_READ = "mint follows PyTorch. Most of it runs only on Ascend, so its values were not checked."
_NOT_RUN = "PyTorch rejects that, and mint follows PyTorch, but this was not run on Ascend."


def _as(operator: Operator, request: Request) -> Request:
    return replace(request, call=operator(**request.call.args))


def _has_other_channels(request: Request) -> bool:
    """As far as shape inference checks: in 1-D and 2-D, and after rounding down."""
    dim, weight = layout.dims_of(request).channels, layout.weight_sizes(request)
    groups, inputs = layout.groups_of(request), request.role_value("in_channels")
    if dim is None or request.operator.transposed or request.rank == 3:
        return False
    expected = weight[1] if weight else inputs // groups if is_integer(inputs) else None
    return expected not in (None, request.shape[dim] // groups)


def _translated(invalid: InvalidCall, request: Request) -> InvalidCall:
    """Only what shape inference rejects is known to raise. The rest is up to Ascend's kernels."""
    fixes = tuple(
        Fix(_as(request.operator, fix.request), fix.before.replace("F.", "mint.nn.functional."))
        for fix in invalid.candidates
    )
    is_too_small = invalid.plan is not None and 0 in invalid.plan.counts
    is_inferred = is_too_small or _has_other_channels(request)
    is_unknown = invalid.raises and not is_inferred
    return replace(
        invalid,
        request=request,
        cause=invalid.cause.replace(invalid.request.name, request.name),
        candidates=fixes,
        raises="ValueError" if is_inferred else None,
        advice=" ".join(filter(None, [invalid.advice, _NOT_RUN if is_unknown else ""])),
    )


def _is_unusual(request: Request, param: Param) -> bool:
    value, rank = request[param.name], request.operator.rank
    least = min(arguments.numbers_meant(value), default=1)
    if param.kind is Kind.SIDES:
        has_other_length = bool(rank and is_integers(value) and len(value) != 2 * rank)
        copies = request.get("mode") == "circular" or bool(_COPYING.search(request.name))
        return has_other_length or (least < 0 and copies)
    if param.kind is not Kind.PER_AXIS:
        return False
    if isinstance(value, list) and request.operator.family == "mint max pool":
        return True
    is_lone = is_integers(value) and len(value) == 1 < request.rank
    return is_lone or (param.role == "size" and least == 0)


def _lower(original: Operator, request: Request) -> Plan:
    framework.need_cells(request)
    framework.need_dtype(request, framework.FLOATS[:2], (*framework.FLOATS[2:], *INTEGERS))
    if request.operator.with_role("method"):
        arguments.choice(request, "mode")
    is_scaled = request.get("scale_factor") is not None and not request["recompute_scale_factor"]
    if is_scaled:
        resize.scales_of(request)
    for param in request.operator.params:
        if _is_unusual(request, param):
            raise Error(
                f"{quoted(request, param.name)} is not covered: mint takes fewer forms than "
                "PyTorch. Give the form that MindSpore's documentation shows."
            )
    try:
        plan = original.lower(_as(original, request))
    except InvalidCall as invalid:
        raise _translated(invalid, request) from None
    if is_scaled:
        plan = resize.scaled_plan(request, request["mode"], bool(request["align_corners"]))
    return replace(plan, notes=(_READ,))


def _param(param: Param) -> Param:
    if param.role != "method":
        return param
    return replace(param, choices=("nearest", "linear", "bilinear", "trilinear", "bicubic"))


def _operator(original: Operator) -> Operator:
    kept = (p for p in original.params if p.name not in _LACKS or p.kind is Kind.PER_AXIS)
    return replace(
        original,
        name=f"mindspore.mint.{original.name.replace('F.', 'nn.functional.')}",
        framework=MINDSPORE,
        family=f"mint {original.family.lower()}",
        params=tuple(map(_param, kept)),
        lower=partial(_lower, original),
        example=resize.example if original.family == "Resize" else original.example,
    )


OPERATORS = tuple(_operator(each) for each in torch.OPERATORS if _SHARED.fullmatch(each.name))
