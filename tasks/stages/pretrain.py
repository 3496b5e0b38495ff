"""`pretrain`: the encoder, trained on the corpus less its duplicates and every task's dev and test dialogues."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa

from dialoguebert.data_contracts.config import Config, PretrainConfig
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.training.jobs import PretrainJob
from dialoguebert.models.training.placement import placement_for
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.checks import check_before_pretraining
from dialoguebert.tasks.fingerprints import FINGERPRINTS, copies_of, map_fingerprints
from dialoguebert.tasks.source_files import sources_in
from dialoguebert.tasks.splits import split_digest, task_splits
from dialoguebert.tasks.stages.shard import DUPLICATES
from dialoguebert.tasks.training import HOW_IT_RUNS, LIBRARIES, run_job, starting_point

SKIPPED = "skipped.npy"


def pretrain(
    attempt: Attempt,
    config: Config,
    anonymized: Artifact,
    shards: Artifact,
    tokenizer: Artifact,
    encoded: Artifact,
    compute_of: PretrainConfig | None = None,
    amend: Callable[[PretrainJob], PretrainJob] = lambda job: job,
) -> Stage:
    skipped = attempt.part(skip_list(config, anonymized, shards))
    start, start_inputs, encoder_settings = starting_point(attempt, config)

    def build(build: Build) -> Counts:
        check_before_pretraining(config, anonymized, shards.counts["dialogues"])
        job = PretrainJob(
            seed=config.seed,
            encoder=config.encoder,
            tokenizer=tokenizer.folder,
            start=start,
            scratch=build.scratch,
            out=build.out,
            settings=config.pretrain,
            shards=encoded.paths("*.arrow"),
            skipped=skipped.folder / SKIPPED,
            compute_of=compute_of,
        )
        return run_job(amend(job), placement_for(config.pretrain), build) | skipped.counts

    # The key covers which dialogues are skipped, not the labels: correcting one never reruns pretraining.
    inputs = {"the corpus": encoded.digest(), "the skip list": skipped.digest(), "the tokenizer": tokenizer.digest()}
    settings = {**config.pretrain.keyed("pretrain", HOW_IT_RUNS), **encoder_settings, "seed": config.seed}
    settings["pretrain.optimizer"] = config.pretrain.chosen_optimizer(warm_start=start is not None)
    settings |= compute_of.keyed("the pretraining to match", HOW_IT_RUNS) if compute_of else {}
    modules = ["dialoguebert.models.pretraining", "dialoguebert.models.training.worker"]
    inputs, sources = inputs | start_inputs, sources_in(anonymized, "corpus/")
    return Stage("pretrain", build, inputs, settings, LIBRARIES, modules, sources=sources, parents=[tokenizer])


def held_out(config: Config, anonymized: Artifact) -> pa.Table:
    """The fingerprints of every task's dev and test dialogues."""
    splits = [task_splits(anonymized, task) for task in config.tasks]
    prints = [own[name].fingerprints for own in splits for name in ("dev", "test")]
    return pa.concat_tables([FINGERPRINTS.empty_table(), *prints])


def skip_list(config: Config, anonymized: Artifact, shards: Artifact) -> Stage:
    def build(build: Build) -> Counts:
        prints, found, rows = held_out(config, anonymized), [np.empty(0, np.int64)], 0
        for shard in map(map_fingerprints, shards.paths("*.arrow")):
            found.append(rows + copies_of(prints, shard))
            rows += len(shard)
        duplicates = np.load(shards.folder / DUPLICATES)
        skipped = np.union1d(duplicates, np.concatenate(found))
        np.save(build.out / SKIPPED, skipped)
        return {"duplicates_skipped": len(duplicates), "held_out_skipped": len(skipped) - len(duplicates)}

    inputs = {f"the dev or test data of {task}": split_digest(anonymized, task, "dev", "test") for task in config.tasks}
    return Stage("parts:skip", build, {"the corpus": shards.digest("*.arrow"), **inputs})
