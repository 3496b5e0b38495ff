"""`finetune:TASK`: a model for one task, with the weights that did best on dev."""

from collections.abc import Mapping
from pathlib import Path

import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.folders import WEIGHT_FILES
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.models.training.placement import Local
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import copies_of
from dialoguebert.tasks.splits import Labelled, split_digest, task_splits
from dialoguebert.tasks.stages.negatives import POOL
from dialoguebert.tasks.training import HOW_IT_RUNS, LIBRARIES, run_job, starting_point


def finetune(
    attempt: Attempt,
    config: Config,
    task: str,
    anonymized: Artifact,
    tokenizer: Artifact,
    pretrained: Artifact | None,
    negatives: Artifact | None,
) -> Stage:
    start: Path | None
    if pretrained:
        start, start_inputs = pretrained.folder, {"the pretrained encoder": pretrained.digest(*WEIGHT_FILES)}
        encoder_settings = {"encoder.dropout": config.encoder.dropout}
    else:
        start, start_inputs, encoder_settings = starting_point(attempt, config)

    def build(build: Build) -> Counts:
        pool = negatives.folder / POOL if negatives else None
        return train_task(
            config, config.tasks[task], task_splits(anonymized, task), tokenizer.folder, start, pool, build
        )

    inputs = {f"the {split} data": split_digest(anonymized, task, split) for split in ("train", "dev")}
    inputs |= {"the tokenizer": tokenizer.digest(), **start_inputs}
    inputs |= {"the negatives": negatives.digest()} if negatives else {}
    settings = (
        config.tasks[task].keyed(f"tasks.{task}", HOW_IT_RUNS.union(SPLITS)) | encoder_settings | {"seed": config.seed}
    )
    modules = ["dialoguebert.models.finetuning", "dialoguebert.models.training.worker"]
    return Stage(f"finetune:{task}", build, inputs, settings, LIBRARIES, modules)


def train_task(
    config: Config,
    task: TaskConfig,
    splits: Mapping[str, Labelled],
    tokenizer: Path,
    start: Path | None,
    negatives: Path | None,
    build: Build,
) -> Counts:
    splits = {**splits, "train": splits["train"].sample(task.sample)} if task.sample else splits
    paths = {name: build.scratch / f"{name}.parquet" for name in ("train", "dev")}
    for name, path in paths.items():
        pq.write_table(splits[name].dialogues, path)
    job = FinetuneJob(
        seed=config.seed,
        encoder=config.encoder,
        tokenizer=tokenizer,
        start=start,
        scratch=build.scratch,
        out=build.out,
        settings=task,
        train=paths["train"],
        dev=paths["dev"],
        negatives=negatives,
    )
    counts = {f"{name}_dialogues": len(splits[name].dialogues) for name in paths}
    overlap = len(copies_of(splits["train"].fingerprints, splits["dev"].fingerprints))
    return run_job(job, Local(), build) | counts | {"dev_also_in_train": overlap}
