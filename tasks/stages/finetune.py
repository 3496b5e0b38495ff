"""`finetune:TASK`: a model for one task, with the weights that did best on dev."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import Config, TaskConfig
from dialoguebert.data_contracts.config_file import TASK_FILES
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.models.folders import WEIGHT_FILES
from dialoguebert.models.training.jobs import FinetuneJob
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import copies_of
from dialoguebert.tasks.model_card import write_card
from dialoguebert.tasks.overlap import remember
from dialoguebert.tasks.paraphrases import paraphrased, read_paraphrases
from dialoguebert.tasks.seeds import best_of_seeds
from dialoguebert.tasks.source_files import task_sources
from dialoguebert.tasks.splits import Labelled, split_digest, task_splits, train_and_dev
from dialoguebert.tasks.stages.negatives import POOL
from dialoguebert.tasks.training import HOW_IT_RUNS, LIBRARIES, starting_point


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
    default = tokenizer.counts.get("default_encoder")
    if pretrained:
        start, start_inputs = pretrained.folder, {"the pretrained encoder": pretrained.digest(*WEIGHT_FILES)}
        encoder_settings = {"encoder.dropout": config.encoder.dropout}
    else:
        start, start_inputs, encoder_settings = starting_point(attempt, config, default)

    def build(build: Build) -> Counts:
        pool = negatives.folder / POOL if negatives else None
        origin = "the pipeline's pretrained encoder" if pretrained else config.encoder.source or default
        setup = Setup(tokenizer.folder, start, origin, pool)
        return train_task(config, config.tasks[task], task_splits(anonymized, task), setup, build)

    inputs = {f"the {split} data": split_digest(anonymized, task, split) for split in ("train", "dev")}
    inputs |= {"the tokenizer": tokenizer.digest(), **start_inputs}
    inputs |= {"the negatives": negatives.digest()} if negatives else {}
    if side_files := config.tasks[task].side_files:
        inputs["the paraphrases or word vectors"] = digest_of([*map(attempt.digest, side_files)])
    settings = (
        config.tasks[task].keyed(f"tasks.{task}", HOW_IT_RUNS | TASK_FILES) | encoder_settings | {"seed": config.seed}
    )
    modules = ["dialoguebert.models.finetuning", "dialoguebert.models.training.worker"]
    libraries = (*LIBRARIES, "scikit-learn", "scipy")
    sources, parents = task_sources(anonymized, task, ("train", "dev")), [pretrained or tokenizer]
    return Stage(f"finetune:{task}", build, inputs, settings, libraries, modules, sources=sources, parents=parents)


class Setup(NamedTuple):
    tokenizer: Path
    start: Path | None
    origin: str | None
    """What the user calls `start`."""
    negatives: Path | None


def train_task(config: Config, task: TaskConfig, splits: Mapping[str, Labelled], setup: Setup, build: Build) -> Counts:
    train, dev = train_and_dev(splits, task)
    train = train.sample(task.sample) if task.sample else train
    reworded = train.dialogues[:0]
    if task.paraphrases:
        reworded = paraphrased(train.dialogues, read_paraphrases(task.paraphrases, config), config.seed)
    pq.write_table(pa.concat_tables([train.dialogues, reworded]), build.scratch / "train.parquet")
    pq.write_table(dev.dialogues, build.scratch / "dev.parquet")
    job = FinetuneJob(
        seed=config.seed,
        encoder=config.encoder,
        tokenizer=setup.tokenizer,
        start=setup.start,
        scratch=build.scratch,
        out=build.out,
        settings=task,
        train=build.scratch / "train.parquet",
        dev=build.scratch / "dev.parquet",
        negatives=setup.negatives,
    )
    counts = best_of_seeds(job, build) | {"train_dialogues": len(train.dialogues), "dev_dialogues": len(dev.dialogues)}
    counts["dev_also_in_train"] = len(copies_of(train.fingerprints, dev.fingerprints))
    counts |= {"paraphrased": len(reworded)} if task.paraphrases else {}
    remember(train.fingerprints, build.out)
    origin = setup.origin or "random weights"
    write_card(build.out, config, task, Path(origin).name if Path(origin).is_absolute() else origin, counts)
    return counts
