"""Proposals for two branches that do not fit together."""

import ast
from collections.abc import Iterator
from dataclasses import replace

from stridelens.ops.base.wording import by
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.faults import ShapeMismatch
from stridelens.ops.graph.steps import Network, Step
from stridelens.ops.interpreter.source import Site
from stridelens.ops.networks import failure_facts, lineage
from stridelens.ops.networks.lineage import Branch, Parting, called, name_of

from . import layers, windows
from .code import Code, argument, is_plain, operands
from .proposal import Proposal, Strategy, proposed

_MOST_CROPPED = 2  # a crop keeps at least half of each axis


def _convolutions(branch: Branch) -> list[Step]:
    return [each.step for each in branch.passages if each.step.kind == "conv" and each.step.window]


def _strided(branch: Branch) -> list[Step]:
    axes = ((each.step, each.link.axis) for each in branch.changes if each.step.window)
    return [step for step, axis in axes if axis and axis.regular and axis.stride > 1]


class _Merge:
    def __init__(
        self, code: Code, network: Network, step: Step, mismatch: ShapeMismatch, site: Site
    ) -> None:
        self.code, self.network, self.step, self.site = code, network, step, site
        self.spatial, self.others = failure_facts.mismatched_dims(network, step, mismatch)
        self.sized = [dim for dim in mismatch.dims if dim in self.spatial]
        dim = (self.sized or self.spatial or mismatch.dims)[0]
        self.parting: Parting = lineage.parting(network, step, mismatch, dim)
        self.operands, self.is_join = operands(step), mismatch.is_join
        self.is_keras = network.framework == "Keras"

    def shape(self, branch: Branch) -> Shape:
        return self.step.input_shapes[branch.number] or ()

    def sizes(self, branch: Branch) -> Shape:
        return tuple(self.shape(branch)[dim] for dim in self.spatial)

    def _rewritten(
        self,
        way: Strategy,
        words: str,
        moved: Branch,
        kept: Branch,
        template: str,
        last_resort: bool,
    ) -> Iterator[Proposal]:
        """Put one operand through a template, in which {x} is itself and {other} the other one."""
        if not self.operands:
            return
        code, node, other = self.code, self.operands[moved.number], self.operands[kept.number]
        edits, name = [], code.operand(other)
        if "{other}" in template and not is_plain(other):
            name = code.fresh_name("branch")
            edits = code.hoist(self.site, other, name)
        x = code.operand(node) if template.startswith("{x}") else code.text(node)
        text = template.replace("{other}", name).replace("{x}", x)
        if isinstance(self.site.node, ast.AugAssign) and node is self.site.node.target:
            edit = code.before(self.site.statement, f"{x} = {text}") if not edits else None
        else:
            edit = code.replace(node, text)
        yield from proposed(way, words, edit, *edits, last_resort=last_resort)

    def resized(self, moved: Branch, kept: Branch, last_resort: bool) -> Iterator[Proposal]:
        if kept.source is None and moved.source is not None:
            return  # the data would be cut down to the size of a parameter
        names = (name_of(self.network, each.source) for each in (moved, kept))
        words = "resize what comes from {} to the size of {}".format(*names)
        if self.is_keras and len(self.spatial) == 2:
            template = self.code.keras_name("Resizing(*{other}.shape[1:3])({x})")
            yield from self._rewritten(Strategy.RESIZE, words, moved, kept, template, last_resort)
        elif self.is_keras:
            pairs = zip(self.sizes(kept), self.sizes(moved), strict=True)
            more = [wanted - size for wanted, size in pairs]
            sides = tuple((abs(n) // 2, abs(n) - abs(n) // 2) for n in more)
            layer = f"{'ZeroPadding' if max(more) > 0 else 'Cropping'}{len(more)}D"
            template = self.code.keras_name(
                f"{layer}({sides[0] if len(more) == 1 else sides})({{x}})"
            )
            yield from self._rewritten(Strategy.RESIZE, words, moved, kept, template, last_resort)
        elif self.spatial == tuple(range(2 - len(self.shape(kept)), 0)):
            template = f"{self.code.functional}.interpolate({{x}}, size={{other}}.shape[2:])"
            yield from self._rewritten(Strategy.RESIZE, words, moved, kept, template, last_resort)
            yield from self._all_resized(kept, last_resort)

    def _all_resized(self, kept: Branch, last_resort: bool) -> Iterator[Proposal]:
        """For a list that is built elsewhere."""
        node, code = self.site.node, self.code
        if self.operands or not isinstance(node, ast.Call) or not node.args:
            return
        if is_plain(node.args[0]):
            items, each = code.operand(node.args[0]), code.fresh_name("each")
            size = f"size={items}[{kept.number}].shape[2:]"
            text = f"[{code.functional}.interpolate({each}, {size}) for {each} in {items}]"
            words = f"resize all that {called(self.step)} joins to one size"
            edit = code.replace(node.args[0], text)
            yield from proposed(Strategy.RESIZE, words, edit, last_resort=last_resort)

    def cropped(self, moved: Branch, kept: Branch) -> Iterator[Proposal]:
        pairs = zip(self.sizes(moved), self.sizes(kept), strict=True)
        is_trim = all(n <= size <= _MOST_CROPPED * n for size, n in pairs)
        if self.is_keras or self.spatial[-1] != -1 or not is_trim or kept.source is None:
            return
        index = ", ".join(f":{{other}}.shape[{dim}]" for dim in self.spatial)
        words = (
            f"crop what comes from {name_of(self.network, moved.source)} to {by(self.sizes(kept))}"
        )
        yield from self._rewritten(Strategy.CROP, words, moved, kept, f"{{x}}[..., {index}]", False)

    def projected(self) -> Iterator[Proposal]:
        """A 1 × 1 convolution on a shortcut that has no layer, as in a ResNet."""
        _, main, skip = self.parting
        convolutions, strided = _convolutions(main), _strided(main)
        if (
            self.is_join
            or skip.passages
            or skip.source is None
            or not convolutions
            or len(strided) > 1
        ):
            return
        first, last, code = convolutions[0], convolutions[-1], self.code
        stride = windows.written(code, strided[0] if strided else first, "stride", last)
        outputs = windows.written(code, last, "out_channels", last)
        words, rank = (
            f"put a 1 × 1 convolution on the shortcut into {called(self.step)}",
            len(self.spatial),
        )
        if self.is_keras:
            template = code.keras_name(f"Conv{rank}D({outputs}, 1, strides={stride})({{x}})")
            yield from self._rewritten(Strategy.PROJECT, words, skip, main, template, False)
            return
        built = last.place.constructor
        if not built or code.class_of(built.node) is not code.class_of(self.site.node):
            return
        inputs, name = windows.written(code, first, "in_channels", last), code.fresh_name("project")
        layer = f"{code.nn}.Conv{rank}d({inputs}, {outputs}, 1, stride={stride})"
        needs = [f"{a} != {b}" for a, b in ((stride, "1"), (inputs, outputs)) if a != b]
        if not all(text.isdigit() for text in (inputs, outputs, stride)) and needs:
            layer += f" if {' or '.join(needs)} else {code.nn}.Identity()"
        added = code.before(built.statement, f"self.{name} = {layer}")
        for each in self._rewritten(
            Strategy.PROJECT, words, skip, main, f"self.{name}({{x}})", False
        ):
            yield from proposed(each.way, each.words, added, *each.edits)

    def for_sizes(self) -> Iterator[Proposal]:
        code, (_, main, skip) = self.code, self.parting
        uneven = [each.step for each in main.changes + skip.changes if each.lost]
        far_apart, is_audio = self.parting.is_far_apart, len(self.spatial) == 1
        shortcut_moves = not main.returns and (far_apart or skip.changes)
        moved, kept = (skip, main) if shortcut_moves else (main, skip)
        if far_apart:
            slow, fast = sorted((main, skip), key=lambda branch: branch.scale)
            for step in _convolutions(slow)[:1] if _strided(fast) else ():
                yield from windows.strided_like(code, step, _strided(fast)[0])
            yield from self.projected()
        if is_audio and not far_apart:  # a causal convolution is padded so as to be cropped
            yield from self.cropped(main, skip)
        yield from windows.padded(code, self.network, uneven)
        if not main.returns:
            yield from windows.rounded_up(code, uneven)
        yield from self.resized(moved, kept, last_resort=far_apart)
        yield from self.resized(kept, moved, last_resort=True)
        if not is_audio and not far_apart:
            yield from self.cropped(main, skip)
        if main.changes:
            pairs = zip(self.sizes(skip), self.sizes(main), strict=True)
            yield from windows.output_padding(
                code, main.changes[-1].step, tuple(a - b for a, b in pairs)
            )

    def for_channels(self) -> Iterator[Proposal]:
        code, step, dim, (_, main, skip) = self.code, self.step, self.others[0], self.parting
        if self.is_join and len(self.others) == 1 and dim != -len(self.shape(main)):
            is_axis = self.is_keras or "axis" in step.place.names or argument(step, "axis")
            name = "axis" if is_axis else "dim"
            along = dim if self.is_keras else dim + len(self.shape(main))
            edit = code.set_argument(step, name, str(along))
            yield from proposed(Strategy.ARGUMENTS, f"give {called(step)} {name}={along}", edit)
        if self.spatial:
            yield from self.projected()
        # Joined along the batch, branches of one size would only pass as more samples.
        on_batch = self.is_join and not self.is_keras and failure_facts.joined_dim(step) == 0
        for changed, kept in ((skip, main), (main, skip)):
            if changed.passages and len(self.shape(kept)) >= -dim:
                size = (self.shape(kept)[dim],)
                for each in layers.producing(code, self.network, step, changed.number, dim, size):
                    yield replace(each, last_resort=on_batch)


def _lined_up(code: Code, step: Step, mismatch: ShapeMismatch) -> Iterator[Proposal]:
    """Broadcasting lines shapes up from the end, so a size for each channel needs axes after it."""
    number, missing = failure_facts.missing_axes(step, mismatch) or (0, 0)
    if missing and (nodes := operands(step)):
        whole = "..." if len(step.input_shapes[number] or ()) > 1 else ":"
        index = f"[{whole}{', None' * missing}]"
        edit = code.replace(nodes[number], code.operand(nodes[number]) + index)
        yield from proposed(
            Strategy.AXES, f"index {code.text(nodes[number])[:40]} with {index}", edit
        )


def for_mismatch(
    code: Code, network: Network, step: Step, mismatch: ShapeMismatch
) -> Iterator[Proposal]:
    if len({len(step.input_shapes[number] or ()) for number in mismatch.numbers}) > 1:
        yield from _lined_up(code, step, mismatch)
    elif step.place.call:
        merge = _Merge(code, network, step, mismatch, step.place.call)
        yield from merge.for_sizes() if merge.sized else merge.for_channels()
