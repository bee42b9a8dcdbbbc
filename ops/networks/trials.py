"""Tracing a model again with other text or another input, within a budget."""

import time
from collections.abc import Callable

from stridelens.ops.base.errors import Error
from stridelens.ops.geometry.axis import Shape
from stridelens.ops.graph.steps import Network, Step

from . import flags
from .answer import unknown_step

# Text of None stands for the model as it is.
Retrace = Callable[[str | None, Shape | None], Network]

# Work is counted in steps, so that a model gets the same answer on any machine. The clock only
# stops sources that are far slower than that allows for.
_STEPS = 20_000
_STEPS_TO_READ = 40
_CHARACTERS_A_STEP = 100
_SECONDS = 4.0


class Trials:
    def __init__(self, retrace: Retrace, original: Network) -> None:
        self._retrace = retrace
        characters = len(original.source.text) if original.source else 0
        self._cost = _STEPS_TO_READ + len(original.steps) + characters // _CHARACTERS_A_STEP
        self.left = max(4, _STEPS // self._cost)
        self._seconds = _SECONDS

    @property
    def spent(self) -> bool:
        return self.left <= 0 or self._seconds <= 0

    def run(self, text: str | None, shape: Shape | None) -> Network | None:
        """None where the model cannot be read so, or the budget is spent."""
        if self.spent:
            return None
        self.left, start = self.left - 1, time.thread_time()
        try:
            return self._retrace(text, shape)
        except Error:
            return None
        finally:
            self._seconds -= time.thread_time() - start


def stumble(network: Network) -> Step | None:
    """The first step that fails, changes the batch, or unpools to the wrong size."""
    for step in network.steps:
        if flags.changes_batch(network, step) or flags.other_pool(network, step):
            return step
    return network.failure


def runs(network: Network) -> bool:
    """As far as shapes are known, unless they were lost at a layer that has a rule."""
    unknown = unknown_step(network)
    if stumble(network) or (unknown and (unknown.rule or unknown.window or unknown.error)):
        return False
    return bool(unknown) if network.output_shape is None else 0 not in network.output_shape
