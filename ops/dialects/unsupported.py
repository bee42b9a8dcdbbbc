"""A system's "no" to a layer that its own framework may accept."""


class Unsupported(Exception):
    """A system cannot express a layer, or rejects it. The message says why."""


class Unmodelled(Unsupported):
    """The system has a result, by a rule that no plan can state."""


def need(condition: object, reason: str) -> None:
    if not condition:
        raise Unsupported(reason)
