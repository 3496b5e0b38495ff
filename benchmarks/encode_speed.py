"""Shard and encode, beside `datasets.map` with a fast tokenizer: `python benchmarks/encode_speed.py DIALOGUES.jsonl`.

Both start from the same Parquet file and use the same BPE, and each leaves a Parquet shard and memory-mapped ids.
"""

import sys
from itertools import accumulate, pairwise
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter

import datasets
import pyarrow.parquet as pq
from transformers import AutoTokenizer

from dialoguebert.data_contracts.config import Config
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.store import Store
from dialoguebert.tasks.stages.anonymize import anonymize
from dialoguebert.tasks.stages.encode import encode
from dialoguebert.tasks.stages.shard import shard
from dialoguebert.tasks.stages.tokenizer import tokenizer
from harness import row


def peer_seconds(parquet: Path, vocabulary: Path, folder: Path) -> float:
    fast = AutoTokenizer.from_pretrained(vocabulary).backend_tokenizer

    def ids(batch: dict) -> dict:
        encodings = fast.encode_batch_fast(
            [turn["text"] for turns in batch["turns"] for turn in turns], add_special_tokens=False
        )
        offsets = accumulate(map(len, batch["turns"]), initial=0)
        return {"tokens": [[encoding.ids for encoding in encodings[start:end]] for start, end in pairwise(offsets)]}

    # The peer is spared the label fields of our schema, which would slow its conversion to Python.
    rows = pq.read_table(parquet).to_pylist()
    slim = [
        {"id": row["id"], "turns": [{"role": turn["role"], "text": turn["text"]} for turn in row["turns"]]}
        for row in rows
    ]
    datasets.Dataset.from_list(slim).to_parquet(folder / "slim.parquet")
    started = perf_counter()
    dialogues = datasets.Dataset.from_parquet(str(folder / "slim.parquet"), cache_dir=str(folder / "cache"))
    dialogues.to_parquet(folder / "shard.parquet")
    dialogues.map(ids, batched=True, remove_columns=dialogues.column_names)
    return perf_counter() - started


def main(source: str) -> None:
    datasets.disable_progress_bars()
    with TemporaryDirectory() as temporary:
        config = Config(corpus=[source], workdir=Path(temporary))
        run = Attempt(Store(config.workdir)).run
        clean = run("anonymize", lambda attempt: anonymize(attempt, config)).artifact
        shards = run("shard", lambda attempt: shard(attempt, config, clean))
        vocabulary = run("tokenizer", lambda attempt: tokenizer(attempt, config, shards.artifact, clean)).artifact
        encoded = run("encode", lambda attempt: encode(attempt, shards.artifact, vocabulary))
        theirs = peer_seconds(clean.paths("*.parquet")[0], vocabulary.folder, config.workdir)
    turns = encoded.artifact.manifest.counts["turns"]
    row(
        "Shard and encode",
        "Turns a second",
        "`datasets.map`",
        turns / theirs,
        turns / (shards.seconds + encoded.seconds),
    )


if __name__ == "__main__":
    main(sys.argv[1])
