"""`tokenizer`: a BPE trained on a seeded sample of the corpus, or the tokenizer of the checkpoint to start from.

A BPE is *pinned*: its key holds its settings and not its data, since a new vocabulary would redo every shard.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.dialogue import checked, flatten
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.data_contracts.ragged import scramble
from dialoguebert.models.bpe import train_bpe
from dialoguebert.models.folders import VOCABULARY_FILES, locate_checkpoint
from dialoguebert.models.tokenizer import DialogueTokenizer, adopt_tokenizer
from dialoguebert.tasks.anonymizing.placeholders import PLACEHOLDER, USUAL_PLACEHOLDERS
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.default_encoder import default_encoder
from dialoguebert.tasks.drift import tokens_per_character
from dialoguebert.tasks.fingerprints import map_fingerprints
from dialoguebert.tasks.source_files import sources_in
from dialoguebert.tasks.splits import task_splits


def tokenizer(attempt: Attempt, config: Config, shards: Artifact | None, anonymized: Artifact) -> Stage:
    default = default_encoder(config, anonymized.paths("tasks/*/train/*.parquet"))
    if name := config.encoder.source or default:
        source = locate_checkpoint(name)

        def adopt(build: Build) -> Counts:
            adopt_tokenizer(source, build.out)
            return {"vocabulary": len(DialogueTokenizer(build.out)), "default_encoder": default}

        files = {name: attempt.digest(source / name) for name in VOCABULARY_FILES if (source / name).exists()}
        return Stage("tokenizer", adopt, files, {"the default encoder": default}, ("tokenizers", "transformers"))

    def learn(build: Build) -> Counts:
        if shards:
            tables = sample(shards.paths("*.parquet"), config.tokenizer.sample, config.seed)
        else:
            tables = (task_splits(anonymized, task)["train"].dialogues for task in config.tasks)
        counts = learn_tokenizer(tables, config.tokenizer.vocab_size, build.out)
        return counts | ({"shards": shards.names("*.parquet")} if shards else {})

    settings = {**config.tokenizer.keyed("tokenizer"), "seed": config.seed, "whether there is a corpus": bool(shards)}
    # A word that is now to be removed must not live on as a token.
    settings["what is anonymised"] = digest_of(config.anonymize.keyed("anonymize"))
    folders = ["corpus/"] if shards else [f"tasks/{task}/train/" for task in config.tasks]
    return Stage("tokenizer", learn, {}, settings, pinned=True, sources=sources_in(anonymized, *folders))


def sample(shards: list[Path], size: int, seed: int) -> Iterator[pa.Table]:
    """About `size` dialogues, each chosen by its own content, so that the layout of the shards does not matter."""
    prints = [map_fingerprints(path.with_suffix(".arrow")) for path in shards]
    share = size / sum(map(len, prints))
    for path, own in zip(shards, prints, strict=True):
        luck = scramble(own["whole"].to_numpy() ^ scramble(np.array([seed], np.uint64))) / 2.0**64
        if (luck <= share).any():
            yield checked(pq.read_table(path), path).filter(luck <= share)


def learn_tokenizer(tables: Iterable[pa.Table], vocab_size: int, folder: Path) -> Counts:
    words: Counter[str] = Counter()
    seen: Counter[str] = Counter()
    dialogues = 0
    for table in tables:
        texts = pl.Series("text", flatten(table["turns"])[0].field("text"))
        for counter, pattern in ((words, r"\S+"), (seen, PLACEHOLDER)):
            counter.update(dict(texts.str.extract_all(pattern).explode().drop_nulls().value_counts().iter_rows()))
        dialogues += len(table)
    placeholders = sorted({*seen, *USUAL_PLACEHOLDERS}, key=lambda name: (-seen[name], name.rpartition("_")[2], name))
    size = train_bpe(words, vocab_size, placeholders, folder)
    rate = tokens_per_character(words, DialogueTokenizer(folder))
    return {"vocabulary": size, "dialogues": dialogues, "tokens_per_character": rate}
