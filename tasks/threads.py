"""Spreads Polars and Arrow work, which releases the interpreter's lock, over the cores."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from threading import Event

MOST_THREADS = 4
"""Each holds a chunk in memory."""


def map_in_order[Item, Result](
    function: Callable[[Item], Result], items: Iterable[Item], stopping: Event | None = None
) -> Iterator[Result]:
    """Like `map`. It reads only as far ahead as it has threads, so memory stays bounded.

    On an error or an interrupt it sets `stopping`, and waits for the calls under way: a long one should watch for it.
    """
    threads = min(os.process_cpu_count() or 1, MOST_THREADS)
    pool = ThreadPoolExecutor(threads)
    try:
        yield from pool.map(function, items, buffersize=threads)
    finally:
        (stopping or Event()).set()
        pool.shutdown(cancel_futures=True)
