"""`negatives:TASK`: the wrong replies to draw from, and their look-alikes, from training dialogues only."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.kinds.negatives import with_look_alikes
from dialoguebert.models.kinds.replies import reply_pool
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import copies_of
from dialoguebert.tasks.source_files import task_sources
from dialoguebert.tasks.splits import Labelled, split_digest, task_splits

POOL = "pool.parquet"


def negatives(attempt: Attempt, task: str, anonymized: Artifact) -> Stage:
    def build(build: Build) -> Counts:
        return write_pool(task_splits(anonymized, task), build.out / POOL)

    inputs = {f"the {split} data": split_digest(anonymized, task, split) for split in SPLITS}
    return Stage(f"negatives:{task}", build, inputs, sources=task_sources(anonymized, task, ["train"]))


def write_pool(splits: Mapping[str, Labelled], path: Path) -> Counts:
    train = splits["train"]
    held_out = pa.concat_tables(split.fingerprints for name, split in splits.items() if name != "train")
    keep = np.ones(len(train.dialogues), np.bool_)
    keep[copies_of(held_out, train.fingerprints)] = False
    pool = reply_pool(train.dialogues.filter(keep))
    pq.write_table(with_look_alikes(pool), path)
    return {"replies": len(pool), "held_out_skipped": int((~keep).sum())}
