"""The stages of an ablation: `ablate:ROW:SEED`, a row's encoder, and `trial:ROW:TASK:SEED`, one fine-tuning of it."""

import shutil
from dataclasses import replace

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.history import HISTORY
from dialoguebert.tasks.stages.finetune import finetune
from dialoguebert.tasks.stages.pretrain import pretrain


def row_encoder(
    attempt: Attempt,
    name: str,
    config: Config,
    row: Config,
    anonymized: Artifact,
    shards: Artifact,
    tokenizer: Artifact,
    encoded: Artifact,
) -> Stage:
    """It gets the compute of the config's own pretraining. A row that is just that shares the pipeline's output."""
    is_own = (row.pretrain, row.encoder, row.seed) == (config.pretrain, config.encoder, config.seed)
    stage = pretrain(attempt, row, anonymized, shards, tokenizer, encoded, None if is_own else config.pretrain)
    return stage if is_own else replace(stage, name=name)


def trial(
    attempt: Attempt,
    name: str,
    row: Config,
    task: str,
    anonymized: Artifact,
    tokenizer: Artifact,
    encoder: Artifact | None,
    negatives: Artifact | None,
) -> Stage:
    """Only the scores are kept: dozens of models would fill a disk."""
    stage = finetune(attempt, row, task, anonymized, tokenizer, encoder, negatives)

    def build(build: Build) -> Counts:
        counts = stage.build(build)
        if not counts["dev"]:
            raise UserError(f"The dev dialogues of task `{task}` have no labels to score against.")
        for path in build.out.iterdir():
            if path.is_dir():
                shutil.rmtree(path)
            elif path.name != HISTORY:
                path.unlink()
        return counts

    return replace(stage, name=name, build=build, modules=[*stage.modules, finetune.__module__])
