"""What the two training stages share: the checkpoint to start from, and running a job under a progress bar."""

import json
from pathlib import Path
from typing import Any

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.models.folders import WEIGHT_FILES, locate_checkpoint
from dialoguebert.models.training.jobs import Job
from dialoguebert.models.training.launch import Event, launch
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Build

LIBRARIES = ("deepspeed", "numpy", "tokenizers", "torch", "transformers")
HISTORY = "history.jsonl"
HOW_IT_RUNS = frozenset({"processes", "checkpoint_every", "zero_stage"})
"""Settings that change a result by rounding at most, and so are left out of cache keys."""


def starting_point(attempt: Attempt, config: Config) -> tuple[Path | None, dict[str, str], dict[str, Any]]:
    """The configured checkpoint, if any, as a folder and as an input; and the encoder settings that then apply."""
    if not config.encoder.source:
        return None, {}, config.encoder.keyed("encoder", frozenset({"source"}))
    folder = locate_checkpoint(config.encoder.source)
    digest = digest_of([attempt.digest(folder / name) for name in WEIGHT_FILES if (folder / name).exists()])
    return folder, {"the encoder to start from": digest}, config.encoder.keyed("encoder", frozenset({"source", "size"}))


def run_job(job: Job, ranks: int, build: Build) -> Counts:
    def show(event: Event) -> None:
        notes = [f"{name} {loss:.2f}" for name, loss in event.get("loss", {}).items()]
        notes += [f"{event['tokens'] / event['seconds']:,.0f} tokens/s"] if "tokens" in event else []
        notes += ["resumed"] if event.get("resumed") else []
        build.progress(event["step"], event["steps"], "  ".join(notes))

    outcome = launch(job, ranks, show)
    (build.out / HISTORY).write_text("".join(json.dumps(entry) + "\n" for entry in outcome["history"]))
    return dict(outcome["result"])
