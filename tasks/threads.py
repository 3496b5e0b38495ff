"""Spreads Polars and Arrow work, which releases the interpreter's lock, over the cores."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from dialoguebert.models.training.launch import core_count

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_THREADS = 4
"""Each holds a chunk in memory."""


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`. It reads only as far ahead as it has threads, so memory stays bounded."""
    threads = min(core_count(), MOST_THREADS)
    with ThreadPoolExecutor(threads) as pool:
        pending: deque[Future[Result]] = deque()
        for item in items:
            pending.append(pool.submit(function, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        yield from (future.result() for future in pending)
