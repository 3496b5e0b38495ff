"""`encode`: each shard as token ids, in an Arrow file that training maps into memory."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.dialogue import checked
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.caching.store import link

TOKENS = "tokens.arrow"
LIBRARIES = ("tokenizers",)


def encode(attempt: Attempt, shards: Artifact, tokenizer: Artifact) -> Stage:
    names, vocabulary = shards.names("*.parquet"), tokenizer.digest()

    def part(name: str) -> Stage:
        def build(build: Build) -> Counts:
            return encode_shard(shards.folder / name, DialogueTokenizer(tokenizer.folder), build.out / TOKENS)

        inputs = {"a shard": shards.manifest.files[name], "the tokenizer": vocabulary}
        return Stage("parts:encode", build, inputs, libraries=LIBRARIES)

    made = attempt.parts(map(part, names))

    def build(build: Build) -> Counts:
        for name, each in zip(names, made, strict=True):
            link(each.folder / TOKENS, (build.out / name).with_suffix(".arrow"))
        return {key: sum(each.manifest.counts[key] for each in made) for key in ("dialogues", "turns", "tokens")}

    inputs = {"the corpus": shards.digest("*.parquet"), "the tokenizer": vocabulary}
    return Stage("encode", build, inputs, libraries=LIBRARIES, in_parts=True)


def encode_shard(shard: Path, tokenizer: DialogueTokenizer, out: Path) -> Counts:
    parquet = pq.ParquetFile(shard)
    pieces = [tokenizer.tokenize(checked(parquet.read_row_group(n), shard)) for n in range(parquet.num_row_groups)]
    write_encoded(pa.concat_tables(piece.to_arrow() for piece in pieces), out)
    return {
        "dialogues": parquet.metadata.num_rows,
        "turns": sum(len(piece.roles) for piece in pieces),
        "tokens": sum(len(piece.tokens) for piece in pieces),
    }
