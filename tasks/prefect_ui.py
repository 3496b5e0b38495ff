"""What a run shows in the Prefect UI. A server that fails to take it never fails the work."""

import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from contextlib import suppress
from contextvars import copy_context
from pathlib import Path
from typing import Any, cast
from uuid import UUID

import httpx
from prefect import get_run_logger
from prefect.artifacts import (
    create_image_artifact,
    create_markdown_artifact,
    create_progress_artifact,
    create_table_artifact,
    update_progress_artifact,
)
from prefect.settings import get_current_settings

from dialoguebert.tasks.caching.stage import Artifact
from dialoguebert.tasks.history import HISTORY, read_history, validation_table
from dialoguebert.tasks.reporting import REPORTS_LINK
from dialoguebert.tasks.reporting.curves import loss_curves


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


def show_table(rows: Sequence[Mapping[str, Any]], key: str, description: str) -> None:
    """Users' text goes in cells only, since a description is read as Markdown."""
    if rows:
        with suppress(httpx.HTTPError):
            create_table_artifact([dict(row) for row in rows], artifact_key(key), description)


def artifact_key(name: str) -> str:
    """The UI keeps the history of each key."""
    return re.sub("[^a-z0-9]+", "-", name.lower())


def show_training(name: str, output: Artifact) -> None:
    if output.names(HISTORY):
        history = read_history(output.folder)
        show_table(validation_table(history), f"{name}-steps", f"The training of `{name}`")
        image = "data:image/svg+xml;base64," + b64encode(loss_curves(history, standalone=True).encode()).decode()
        with suppress(httpx.HTTPError):
            create_image_artifact(image, artifact_key(f"{name}-curves"), f"The losses of `{name}`")


def show_summary(summary: Mapping[str, Any]) -> None:
    stages = [
        {"stage": stage["name"], "status": stage["status"], "seconds": stage["seconds"], "why": stage["reason"]}
        for stage in summary["stages"]
    ]
    show_table(stages, "stages", "What ran, and why")
    verdicts = {stage["name"]: stage["counts"].get("verdict", "") for stage in summary["stages"]}
    scores = [
        {
            "task": task,
            "metric": metric,
            "test": found[metric],
            "dev": found["dev"].get(metric),
            "best baseline": max((each[metric] for each in found["baselines"].values()), default=None),
            "promotion": verdicts.get(f"promote:{task}"),
        }
        for task, found in summary["metrics"].items()
        for metric in list(found)[:1]
    ]
    show_table(scores, "scores", "Each task's headline score, in percent")
    if page := summary["report"] and Path(summary["report"]):
        served = (get_current_settings().home / REPORTS_LINK).resolve() == page.parent.parent.resolve()
        opener = f"[Open the report](/{REPORTS_LINK}/{page.parent.name}/{page.name})" if served else "The report"
        with suppress(httpx.HTTPError):
            create_markdown_artifact(f"{opener}\n\n    {page}", "report", "The whole run on one page")
