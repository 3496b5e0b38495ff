"""What a run shows in the Prefect UI. A server that fails to take it never fails the work."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import create_progress_artifact, create_table_artifact, update_progress_artifact


class ProgressArtifact:
    """A task's progress bar and log lines. It appears with the first line, so a quick stage costs no request."""

    def __init__(self) -> None:
        self.context, self.logger = copy_context(), get_run_logger()
        self.id: UUID | None = None
        self.line = ""

    def show(self, percentage: float, line: str) -> None:
        self.line = line
        self.logger.info("%s", line)
        self.context.copy().run(self.send, percentage)  # a stage's own threads know nothing of the task

    def finish(self) -> None:
        if self.id:
            self.send(100)

    def send(self, percentage: float) -> None:
        with suppress(httpx.HTTPError):
            if self.id:
                update_progress_artifact(self.id, percentage, self.line)
            else:
                self.id = cast(UUID, create_progress_artifact(percentage, description=self.line))


def show_table(rows: Sequence[Mapping[str, Any]], description: str) -> None:
    with suppress(httpx.HTTPError):
        create_table_artifact([dict(row) for row in rows], description=description)
