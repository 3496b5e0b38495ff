"""Python's garbage collector, which otherwise takes much of the time to start a process with torch."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

RARE_FULL_COLLECTIONS = (*gc.get_threshold()[:2], 1000)
"""Young garbage goes as soon as ever. A full collection looks through every object of every imported library."""


@contextmanager
def importing() -> Iterator[None]:
    """For a process that is the user's, whose settings must come back."""
    thresholds = gc.get_threshold()
    gc.set_threshold(*RARE_FULL_COLLECTIONS)
    try:
        yield
    finally:
        gc.set_threshold(*thresholds)


def collect_rarely() -> None:
    """For a process of our own. `gc.freeze` would speed its exit too, but Triton would then list its "leaks"."""
    gc.set_threshold(*RARE_FULL_COLLECTIONS)
