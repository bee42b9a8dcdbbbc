"""Checking a refusal's candidates by lowering them, so that every fix offered is known to work."""

from collections.abc import Iterator
from dataclasses import replace

from stridelens.ops.base import limits
from stridelens.ops.base.errors import Error
from stridelens.ops.dialects import relatives
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.operators.fixes import Fix
from stridelens.ops.operators.refusals import Refusal

_MOST_FIXES = 3
_MOST_FAULTS = 6
_MOST_TRIES = 40


def _at_other_rank(refused: Refusal) -> Iterator[Fix]:
    """The same arguments for the operator that has the rank of the input."""
    request, old = refused.request, refused.request.operator
    if refused.other_rank != len(request.shape) - 2:
        return
    for operator in relatives(old):
        if (operator.functional, operator.rank) == (old.functional, refused.other_rank):
            yield Fix(replace(request, call=operator(**request.call.args)))


def _candidates(refused: Refusal) -> list[Fix]:
    """An input with too few dimensions more often lacks a batch axis than a spatial one."""
    if (refused.other_rank or 0) > refused.request.rank:
        return [*_at_other_rank(refused), *refused.candidates]
    return [*refused.candidates, *_at_other_rank(refused)]


def _completed(candidate: Fix, shape: Shape) -> Fix | None:
    """The candidate, with a fix for each further fault that the call turns out to have."""
    pending, seen = [(candidate, 1)], set[str]()
    while pending and len(seen) < _MOST_TRIES:
        fix, faults = pending.pop()
        if (key := repr(fix)) in seen:
            continue
        seen.add(key)
        try:
            limits.SIZE.check(max(*fix.request.shape, *fix.request.weight or (), 0))
            fix.request.operator.lower(fix.request)
        except Refusal as further:
            chained = filter(None, (fix.then(each, shape) for each in _candidates(further)[::-1]))
            pending += [(each, faults + 1) for each in chained if faults < _MOST_FAULTS]
        except Error:
            continue
        else:
            return fix
    return None


def with_fixes(refused: Refusal) -> Refusal:
    completed = (_completed(each, refused.request.shape) for each in _candidates(refused))
    found = {repr(fix): fix for fix in completed if fix}
    return replace(refused, fixes=tuple(found.values())[:_MOST_FIXES])
