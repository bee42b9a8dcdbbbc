"""The error for a call that its framework would reject, with the changes that might fix it."""

from dataclasses import dataclass, replace
from typing import Any

from stridelens.ops.base.errors import Error
from stridelens.ops.base.wording import axis_words
from stridelens.ops.geometry.plan import Plan

from .fixes import Fix
from .request import Request
from .signature import literal

_NO_SIMPLE_FIX = "Fix that first: no simple change that was tried makes the whole call valid."


@dataclass(eq=False)
class InvalidCall(Error):
    """A call that its framework would reject, and why.

    A dialect proposes `candidates`, and those that turn out valid become `fixes`.
    `advice` is a way out that no button can take. `plan` is the geometry, if it can be drawn.
    `other_rank` is the number of spatial axes that the user seems to have meant.
    """

    request: Request
    cause: str
    raises: str | None
    candidates: tuple[Fix, ...] = ()
    advice: str = ""
    plan: Plan | None = None
    other_rank: int | None = None
    certain: bool = True  # False where the framework may run on, with a meaningless result
    fixes: tuple[Fix, ...] = ()

    def __post_init__(self) -> None:
        verdict = ""
        if self.raises and self.certain:
            framework = self.request.framework
            verdict = f", so {framework.name} {framework.error_verb} {self.raises}"
        offers = ", or ".join(fix.words(self.request) for fix in self.fixes)
        ways_out = [f"Use {offers}." if offers else "", self.advice]
        message = f"{self.cause}{verdict}. {' '.join(filter(None, ways_out)) or _NO_SIMPLE_FIX}"
        super().__init__(message, self.raises)

    def __reduce__(self) -> tuple[Any, ...]:
        """Operators belong to one process, so only the words travel."""
        return Error, (str(self), self.raises)


def invalid_call(
    request: Request,
    cause: str,
    *candidates: Request | Fix,
    raises: str = "",
    advice: str = "",
    plan: Plan | None = None,
    other_rank: int | None = None,
) -> InvalidCall:
    """Build the error for a dialect to raise. List first the candidate that the user meant."""
    if plan:
        # A window that does not fit is drawn as a dropped one.
        axes = tuple(a if a.count > 0 else replace(a, count=0, dropped=1) for a in plan.axes)
        plan = replace(plan, axes=axes, refused=True)
    fixes = tuple(each if isinstance(each, Fix) else Fix(each) for each in candidates)
    raises = raises or request.framework.value_error
    return InvalidCall(request, cause, raises, fixes, advice, plan, other_rank)


def on_axis(request: Request, index: int) -> str:
    return f"on the {axis_words(request.rank)[index].name} axis"


def quoted(request: Request, name: str) -> str:
    return f"{name}={literal(request[name])[:60]}"
