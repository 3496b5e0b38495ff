"""Builds the parts of a stage, one for each file or shard, several at a time."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from threading import Event

from dialoguebert.tasks.caching.stage import Artifact, Progress, Stage, UnsettledError
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.threads import map_in_order

PartBuilder = Callable[[Store, Sequence[Stage], Progress, bool], Iterator[Artifact | None]]
"""Gives what `build_part` does for each stage, in order. The flag is `force`."""


def build_part(store: Store, stage: Stage, progress: Progress, force: bool) -> Artifact | None:
    """None if its input is still changing."""
    try:
        return store.make(stage, progress, force=force)[0]
    except UnsettledError:
        return None


def build_in_threads(
    store: Store, stages: Sequence[Stage], progress: Progress, force: bool
) -> Iterator[Artifact | None]:
    stopping = Event()

    def report(done: float, total: float, note: str) -> None:
        if stopping.is_set():
            raise CancelledError
        progress(done, total, note)

    return map_in_order(lambda stage: build_part(store, stage, report, force), stages, stopping)
