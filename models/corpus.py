"""The encoded corpus: memory-mapped shards, read at random, less a skip list."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pyarrow as pa

from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints, offsets_of
from dialoguebert.models.tokenized import ENCODED, Tokenized


def write_encoded(encoded: pa.Table, path: Path) -> None:
    """Arrow's stream format, which `datasets.Dataset.from_file` also opens."""
    with pa.ipc.new_stream(str(path), ENCODED) as writer:
        writer.write_table(encoded.combine_chunks())  # one batch, so that taking a few rows copies only those


def map_encoded(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        shard = pa.ipc.open_stream(file).read_all()
    if not shard.schema.equals(ENCODED, check_metadata=True):
        raise UserError(f"{path} is not an encoded shard that this release reads. Run the `encode` stage again.")
    return shard


class Corpus:
    def __init__(self, shards: Sequence[Path], skipped: Ints) -> None:
        """`skipped` holds sorted row numbers, counted over all shards."""
        self.shards = [map_encoded(path) for path in shards]
        self.offsets = offsets_of(np.array([len(shard) for shard in self.shards]))
        self.kept_before_skip = skipped - np.arange(len(skipped))

    def __len__(self) -> int:
        return int(self.offsets[-1]) - len(self.kept_before_skip)

    def take(self, indexes: Ints) -> Tokenized:
        """Dialogues by their index among those kept, in the corpus's order."""
        rows = np.sort(indexes + np.searchsorted(self.kept_before_skip, indexes, "right"))
        shards, firsts = np.unique(np.searchsorted(self.offsets, rows, "right") - 1, return_index=True)
        groups = zip(shards, np.split(rows, firsts[1:]), strict=True)
        return Tokenized.from_arrow(pa.concat_tables(self.shards[n].take(own - self.offsets[n]) for n, own in groups))
