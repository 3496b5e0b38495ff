"""`encode`: each shard as token ids, in an Arrow file that training maps into memory."""

from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.dialogue import checked, flatten
from dialoguebert.data_contracts.manifest import Counts
from dialoguebert.models.corpus import write_encoded
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.drift import character_count, drift

TOKENS = "tokens.arrow"
LIBRARIES = ("tokenizers",)


def encode(attempt: Attempt, shards: Artifact, tokenizer: Artifact) -> Stage:
    names, vocabulary = shards.names("*.parquet"), tokenizer.digest()

    def part(name: str) -> Stage:
        shard, folder = shards.folder / name, tokenizer.folder

        def build(build: Build) -> Counts:
            return encode_shard(shard, DialogueTokenizer(folder), build.out / TOKENS)

        inputs = {"a shard": shards.manifest.files[name], "the tokenizer": vocabulary}
        return Stage("parts:encode", build, inputs, libraries=LIBRARIES, size=shard.stat().st_size)

    made = dict(zip(names, attempt.parts(map(part, names)), strict=True))

    def build(build: Build) -> Counts:
        for name, each in made.items():
            build.link(each.folder / TOKENS, (build.out / name).with_suffix(".arrow"))
        totals = {key: sum(each.counts[key] for each in made.values()) for key in ("dialogues", "turns", "tokens")}
        by_shard = {name: each.counts for name, each in made.items()}
        return totals | {"drift": drift(tokenizer, by_shard)}

    inputs = {"the corpus": shards.digest("*.parquet"), "the tokenizer": vocabulary}
    return Stage("encode", build, inputs, libraries=LIBRARIES, in_parts=True, sources=shards.manifest.sources)


def encode_shard(shard: Path, tokenizer: DialogueTokenizer, out: Path) -> Counts:
    parquet, pieces, characters = pq.ParquetFile(shard), [], 0
    for group in range(parquet.num_row_groups):
        dialogues = checked(parquet.read_row_group(group), shard)
        pieces.append(tokenizer.tokenize(dialogues))
        characters += character_count(flatten(dialogues["turns"])[0].field("text"))
    write_encoded(pa.concat_tables(piece.to_arrow() for piece in pieces), out)
    return {
        "dialogues": parquet.metadata.num_rows,
        "turns": sum(len(piece.roles) for piece in pieces),
        "tokens": sum(len(piece.tokens) for piece in pieces),
        "characters": characters,
    }
