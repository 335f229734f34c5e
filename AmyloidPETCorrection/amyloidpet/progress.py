"""How long work tells its caller where it is."""

from collections.abc import Callable

Progress = Callable[[float, str], None]
"""Called with the fraction done, 0 to 1, and the name of the current step."""


def silent(fraction: float, step: str) -> None:
    """Report nothing."""


def portion(progress: Progress, start: float, end: float) -> Progress:
    """Map a step's own 0 to 1 onto its share of the whole."""
    return lambda fraction, step: progress(start + (end - start) * fraction, step)
