"""Progress on standard error: a bar on a terminal, and an occasional line in a log."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn, TimeRemainingColumn

from dialoguebert.tasks.caching import stage

SECONDS_BETWEEN_LINES = 15

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


@contextmanager
def progress_bar(name: str) -> Iterator[stage.Progress]:
    columns = [
        SpinnerColumn(),
        TextColumn(name, markup=False),
        BarColumn(16),
        TimeElapsedColumn(),
        TimeRemainingColumn(),
    ]
    note_column = TextColumn("{task.description}", markup=False)
    last_line = time.monotonic()
    with Progress(*columns, note_column, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def update(done: float, total: float, note: str) -> None:
            nonlocal last_line
            bar.update(task, completed=done, total=total or None, description=note)
            if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
                left = bar.tasks[0].time_remaining
                parts = [f"{done:,.0f}/{total:,.0f}" if total else "", note, f"{left:.0f} s left" if left else ""]
                console.print(f"{name}: " + "  ".join(filter(None, parts)), soft_wrap=True)
                last_line = time.monotonic()

        yield update
