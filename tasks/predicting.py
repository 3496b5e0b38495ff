"""Predictions by the model that is current in a work folder."""

from fnmatch import fnmatch
from pathlib import Path

from dialoguebert import load
from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.errors import UserError, suggestion, without_quotations
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.stage import Progress
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.source_files import locations
from dialoguebert.tasks.standalone import Inputs
from dialoguebert.tasks.versions import Versions


def predict_with_current(config: Config, task: str, location: str, out: Path, progress: Progress) -> Counts:
    task = task.strip() or ", ".join(config.tasks)
    if task not in config.tasks:
        raise UserError(f"Name one task of the config. {suggestion(task, config.tasks)}")
    versions = Versions(Store(config.workdir), task)
    if not (current := versions.current()):
        raise UserError(f"Task `{task}` has no model yet. Run the pipeline first.")
    if out.is_relative_to(config.workdir):
        raise UserError("Predictions hold the raw text, which never goes in the work folder. Name another output.")
    if any(out.is_relative_to(each) or fnmatch(str(out), each) for each in locations(config)):
        raise UserError(f"The pipeline would learn from {out}, as if from a log. Name another output.")
    with without_quotations("predicting"):
        model = load(versions.folder(current.version))
        counts = Inputs([location], config, progress=progress).write(
            out, lambda tables: map(model.kind.predict, tables)
        )
    return {"task": task, "version": current.version, **counts, "out": str(out)}
