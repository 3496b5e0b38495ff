"""What can be found wrong with a config before any work starts."""

import logging
from importlib.util import find_spec

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.errors import UserError, suggestion
from dialoguebert.models.folders import locate_checkpoint
from dialoguebert.models.kinds import KINDS
from dialoguebert.models.objectives import OBJECTIVES
from dialoguebert.models.training.placement import cluster_for
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.caching.stage import Artifact
from dialoguebert.tasks.reading.reader import readable_sources
from dialoguebert.tasks.source_files import locations
from dialoguebert.tasks.splits import task_splits, train_and_dev

FEW_DIALOGUES = 1000

log = logging.getLogger(__name__)


def check_config(config: Config) -> None:
    if not config.corpus and not config.tasks:
        raise UserError("There is nothing to do: set `corpus`, `tasks` or both.")
    for objective in config.pretrain.objectives:
        if objective not in OBJECTIVES:
            raise UserError(
                f"pretrain.objectives: there is no objective `{objective}`. {suggestion(objective, OBJECTIVES)}"
            )
    cluster_for(config.pretrain)
    for name, task in config.tasks.items():
        check_task(name, task.kind)
        check_side_files(task)
    if config.workdir.exists() and not config.workdir.is_dir():
        raise UserError(f"`workdir` must be a folder, and {config.workdir} is a file.")
    Anonymizer(config.anonymize)
    readable_sources(locations(config), avoid=config.workdir)
    if config.ray and not find_spec("prefect_ray"):
        raise UserError("`ray` needs the package prefect-ray. Install dialoguebert with its `ray` extra.")
    if config.encoder.source:
        locate_checkpoint(config.encoder.source)


def check_task(name: str, kind: str) -> None:
    if kind not in KINDS:
        raise UserError(f"Task `{name}`: there is no task kind `{kind}`. {suggestion(kind, KINDS)}")


def check_side_files(task: TaskConfig) -> None:
    for path in task.side_files:
        if not path.is_file():
            raise UserError(f"There is no file {path} to take paraphrases or word vectors from.")


def check_before_pretraining(config: Config, anonymized: Artifact, dialogues: int) -> None:
    """What would otherwise show only after hours."""
    for name, task in config.tasks.items():
        from dialoguebert.models.kinds.kind import kind_named  # it needs torch

        try:
            kind_named(task.kind).settings_for(train_and_dev(task_splits(anonymized, name), task)[0].dialogues, task)
        except UserError as error:
            raise UserError(f"Task `{name}`: {error}") from None
    if dialogues < FEW_DIALOGUES and not config.encoder.source:
        log.warning(
            "%d dialogues teach a new encoder little. With `pretrain.steps: 0`, the tasks start from a pretrained one.",
            dialogues,
        )
