"""Spreads Polars and Arrow work, which releases the interpreter's lock, over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from threading import Event
from typing import TypeVar

from dialoguebert.models.training.placement import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4
"""Each holds a chunk in memory."""


def map_in_order(
    function: Callable[[Item], Result], items: Iterable[Item], stopping: Event | None = None
) -> Iterator[Result]:
    """Like `map`. It reads only as far ahead as it has threads, so memory stays bounded.

    On an error or an interrupt it sets `stopping`, and waits for the calls under way: a long one should watch for it.
    """
    threads = min(core_count(), MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    pending: deque[Future[Result]] = deque()
    try:
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        (stopping or Event()).set()
        pool.shutdown(cancel_futures=True)
