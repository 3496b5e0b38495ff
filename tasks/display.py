"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Column

from dialoguebert.tasks.caching import stage

SECONDS_BETWEEN_LINES = 15
SECONDS_OF_PACE = 1800
"""The time left follows the pace over so long. On a CPU, minutes can pass between two reports of a large model."""

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar(name: str, on_line: Callable[[float, str], None] = lambda *_: None) -> Iterator[stage.Progress]:
    """`on_line` gets the percentage done and the occasional line, also on a terminal."""
    columns = [
        SpinnerColumn(),
        TextColumn(name, markup=False),
        BarColumn(16),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
        TextColumn("{task.description}", markup=False, table_column=Column(overflow="fold")),
    ]
    last_line, hidden = time.monotonic(), not console.is_terminal
    with Progress(
        *columns, console=console, transient=True, disable=hidden, speed_estimate_period=SECONDS_OF_PACE
    ) as bar:
        task = bar.add_task("", total=None)

        def update(done: float, total: float, note: str) -> None:
            nonlocal last_line
            bar.update(task, completed=done, total=total or None, description=note)
            if time.monotonic() - last_line < SECONDS_BETWEEN_LINES:
                return
            last_line, left = time.monotonic(), bar.tasks[0].time_remaining
            parts = [total and f"{done:,.0f}/{total:,.0f}", note, left and f"{timedelta(seconds=left)} left"]
            line = "; ".join(str(part) for part in parts if part)
            on_line(bar.tasks[0].percentage, line)
            if hidden:
                console.print(f"{name}: {line}", soft_wrap=True)

        yield update
