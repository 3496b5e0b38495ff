"""A task's train, dev and test dialogues. Missing splits are made by content, so they stay put as data grows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import TaskConfig
from dialoguebert.data_contracts.config_file import SPLITS
from dialoguebert.data_contracts.dialogue import TURN, checked, flags, flatten
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import digest_of
from dialoguebert.data_contracts.ragged import Flags, Ints, owners
from dialoguebert.tasks.caching.stage import Artifact
from dialoguebert.tasks.fingerprints import LOTS, map_fingerprints

MADE_LOTS = {"dev": range(LOTS // 10), "test": range(LOTS - LOTS // 10, LOTS)}


@dataclass(frozen=True)
class Labelled:
    dialogues: pa.Table
    fingerprints: pa.Table

    @classmethod
    def read(cls, paths: Sequence[Path]) -> Self:
        """Each anonymised file has its fingerprints beside it."""
        return cls(
            pa.concat_tables(checked(pq.read_table(path), path) for path in paths).combine_chunks(),
            pa.concat_tables(map_fingerprints(path.with_suffix(".arrow")) for path in paths),
        )

    def __add__(self, other: Self) -> Self:
        dialogues = pa.concat_tables([self.dialogues, other.dialogues]).combine_chunks()
        return type(self)(dialogues, pa.concat_tables([self.fingerprints, other.fingerprints]))

    def where(self, chosen: Flags) -> Self:
        return type(self)(self.dialogues.filter(chosen), self.fingerprints.filter(chosen))

    def sample(self, size: int) -> Self:
        """Those with the least hashes, so that a larger sample holds a smaller one, whatever the seed."""
        order = np.argsort(self.fingerprints["whole"].to_numpy(), kind="stable")
        return self.where(np.argsort(order) < size)


def make_splits(task: str, files: Mapping[str, Sequence[Path]]) -> dict[str, Labelled]:
    """A split that `files` names but gives no file for is taken out of `train`."""
    splits = {name: Labelled.read(paths) for name, paths in files.items() if paths}
    for name, split in splits.items():
        if not len(split.dialogues):
            raise UserError(f"The {name} files of task `{task}` hold no dialogues.")
    for name in (name for name in MADE_LOTS if name in files and name not in splits):
        lots = splits["train"].fingerprints["lot"].to_numpy()
        chosen = np.isin(lots, MADE_LOTS[name])
        if not chosen.any():  # a tiny set: take the nearest lot
            chosen = lots == (lots.min() if name == "dev" else lots.max())
        if chosen.all():
            raise UserError(f"Task `{task}` has too few distinct dialogues to set some aside as {name}. Give it more.")
        splits[name], splits["train"] = splits["train"].where(chosen), splits["train"].where(~chosen)
    return splits


def train_and_dev(splits: Mapping[str, Labelled], task: TaskConfig) -> tuple[Labelled, Labelled]:
    train, dev = splits["train"], splits["dev"]
    return (train, dev) if task.dev else with_every_label_in_train(train, dev, task.kind)


def with_every_label_in_train(train: Labelled, dev: Labelled, kind: str) -> tuple[Labelled, Labelled]:
    """A made dev set gives back one dialogue for each rare label that it took all of."""
    if kind not in TURN.names:
        return train, dev
    (taught, _), (labels, rows) = labels_in(train.dialogues, kind), labels_in(dev.dialogues, kind)
    missing = labels.filter(flags(labels.is_valid()) & ~flags(pc.is_in(labels, taught))).unique()
    given_back = np.isin(np.arange(len(dev.dialogues)), rows[pc.index_in(missing, labels).to_numpy()])
    return train + dev.where(given_back), dev.where(~given_back)


def labels_in(dialogues: pa.Table, field: str) -> tuple[pa.Array, Ints]:
    """Each label, and its dialogue."""
    turns, offsets = flatten(dialogues["turns"])
    labels, rows = turns.field(field), owners(offsets)
    if field == "entities":
        entities, offsets = flatten(labels)
        return entities.field("label"), rows[owners(offsets)]
    return labels, rows


def task_splits(anonymized: Artifact, task: str) -> dict[str, Labelled]:
    return make_splits(task, {split: anonymized.paths(f"tasks/{task}/{split}/*.parquet") for split in SPLITS})


def split_digest(anonymized: Artifact, task: str, *splits: str) -> str:
    """Covers all that decides these splits: their own files, or else `train`'s and which splits are made from it."""
    made = [split for split in SPLITS if not anonymized.names(f"tasks/{task}/{split}/*")]
    sources = sorted({"train" if split in made else split for split in splits})
    files = [f"tasks/{task}/{split}/*.{suffix}" for split in sources for suffix in ("parquet", "arrow")]
    return digest_of([anonymized.digest(*files), made if "train" in sources else []])
