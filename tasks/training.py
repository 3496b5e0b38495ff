"""What the two training stages share: the checkpoint to start from, and running a job under a progress bar."""

from pathlib import Path
from typing import Any

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.models.folders import WEIGHT_FILES, locate_checkpoint
from dialoguebert.models.training.jobs import Job
from dialoguebert.models.training.launch import Event, launch
from dialoguebert.models.training.placement import Placement
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Build
from dialoguebert.tasks.history import curves, note, write_history

LIBRARIES = ("deepspeed", "numpy", "tokenizers", "torch", "transformers")
HOW_IT_RUNS = frozenset(
    {"processes", "hostfile", "port", "zero_stage", "compile", "loader_workers", "checkpoint_every"}
)
"""Settings that change a result by rounding at most, and so are left out of cache keys."""


def starting_point(
    attempt: Attempt, config: Config, default: str | None = None
) -> tuple[Path | None, dict[str, str], dict[str, Any]]:
    """The configured checkpoint, if any, as a folder and as an input; and the encoder settings that then apply."""
    if not (source := config.encoder.source or default):
        return None, {}, config.encoder.keyed("encoder", frozenset({"source"}))
    folder = locate_checkpoint(source)
    digest = digest_of([attempt.digest(folder / name) for name in WEIGHT_FILES if (folder / name).exists()])
    return folder, {"the encoder to start from": digest}, config.encoder.keyed("encoder", frozenset({"source", "size"}))


def run_job(job: Job, placement: Placement, build: Build) -> Counts:
    validation: Event = {}

    def show(event: Event) -> None:
        """The first event has no reading of its own, but the history that the job resumes with."""
        for entry in event.get("history", [event]):
            draw(entry)
            validation.update(entry.get("validation", {}))
        said = note(event, validation) if "loss" in event else "resumed" if event["step"] else ""
        build.progress(event["step"], event["steps"], said)

    with curves(build.curves) as draw:
        outcome = launch(job, placement, show)
    write_history(outcome["history"], build.out)
    return dict(outcome["result"])
