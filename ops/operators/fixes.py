"""A fix is a changed request. Its words come from what changed, so the two cannot disagree."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from stridelens.ops.base.wording import listed
from stridelens.ops.geometry.axis import Shape

from .request import Request
from .signature import Kind, literal


@dataclass(frozen=True)
class Fix:
    """A changed request that makes an invalid call valid.

    `before` is a call to put in front of the layer; the request's input is then its output.
    """

    request: Request
    before: str = ""

    def then(self, other: "Fix", shape: Shape) -> "Fix | None":
        """Both fixes for an input of `shape`, unless a call in front would meet another input."""
        if self.before and (other.before or other.request.shape != self.request.shape):
            return None
        if other.before and self.request.shape != shape:
            return None
        return Fix(other.request, self.before or other.before)

    def words(self, original: Request) -> str:
        """What to use, such as "padding=0 after F.pad(x, (8, 0))"."""
        differences = listed(list(self._differences(original)) or ["the same call"])
        return f"{differences} after {self.before}" if self.before else differences

    def _differences(self, old: Request) -> Iterator[str]:
        new = self.request
        if new.operator is not old.operator:
            yield new.name
            old = replace(old, call=new.operator(**old.call.args))
        for param in new.operator.params:
            value = new[param.name]
            if repr(value) == repr(old[param.name]):
                continue
            if param.kind is Kind.TENSOR:
                yield f"a {param.name}" if value else f"no {param.name}"
            else:
                yield f"{param.name}={literal(value)}"
        if new.shape != old.shape and not self.before:
            yield f"an input of {new.shape}"
        if new.weight != old.weight:
            yield f"a weight of {new.weight}" if new.weight else "the layer's own weight"
        if new.bias not in (old.bias, None):
            yield f"a bias of {new.bias}"
        if new.dtypes != old.dtypes:
            yield f"the dtype {', '.join(new.dtypes) or 'that is the default'}"
