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
        writer.write_table(encoded.combine_chunks())  # one batch, so that opening it reads almost nothing


def map_encoded(path: Path) -> pa.Table:
    with pa.memory_map(str(path)) as file:
        shard = pa.ipc.open_stream(file).read_all()
    if not shard.schema.equals(ENCODED, check_metadata=True):
        raise UserError(f"{path} is not an encoded shard that this release reads. Run the `encode` stage again.")
    return shard


class Corpus:
    def __init__(self, shards: Sequence[Path], skipped: Ints) -> None:
        """`skipped` holds sorted row numbers, counted over all shards."""
        self.parts = [part for path in shards for part in map_encoded(path).to_batches()]
        self.offsets = offsets_of(np.array([len(part) for part in self.parts], np.int64))
        self.kept_before_skip = skipped - np.arange(len(skipped))

    def __len__(self) -> int:
        return int(self.offsets[-1]) - len(self.kept_before_skip)

    def take(self, indexes: Ints) -> Tokenized:
        """Dialogues by their index among those kept."""
        rows = indexes + np.searchsorted(self.kept_before_skip, indexes, "right")
        parts = np.searchsorted(self.offsets, rows, "right") - 1
        # Row by row, since in a large corpus hardly two come from one shard.
        places = zip(parts.tolist(), (rows - self.offsets[parts]).tolist(), strict=True)
        return Tokenized.from_arrow(pa.table(pa.concat_batches([self.parts[n].slice(row, 1) for n, row in places])))
