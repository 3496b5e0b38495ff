"""`shard`: Parquet shards of the corpus, each from one source file and without that file's repeats.

    NAME-N.parquet, NAME-N.arrow   a shard and its fingerprints
    duplicates.npy                 the rows, counted over all shards in name order, that repeat another file's

A skip list, and not a rewrite, deals with repeats across files, so a new file leaves the older shards alone.
"""

from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.config import Config
from dialoguebert.data_contracts.dialogue import checked, flatten
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.manifest import Counts, digest_of
from dialoguebert.tasks.caching.attempt import Attempt
from dialoguebert.tasks.caching.stage import Artifact, Build, Stage
from dialoguebert.tasks.fingerprints import FINGERPRINTS, map_fingerprints, repeats
from dialoguebert.tasks.source_files import sources_in
from dialoguebert.tasks.writing import write_parquet

DUPLICATES = "duplicates.npy"
LIBRARIES = ("pyarrow",)


def shard(attempt: Attempt, config: Config, anonymized: Artifact) -> Stage:
    files, settings = anonymized.manifest.files, config.shard.keyed("shard")
    # Named by fingerprints, so that the order of the corpus depends on neither file names nor ids.
    named = {files[name.replace(".parquet", ".arrow")][:16]: name for name in anonymized.names("corpus/*.parquet")}
    named = dict(sorted(named.items()))
    sources = anonymized.counts["files"]
    inputs = {
        sources[name.removesuffix(".parquet")]["source"]: digest_of([files[name], key]) for key, name in named.items()
    }

    def part(name: str, source: str) -> Stage:
        path, turns = anonymized.folder / name, config.shard.turns

        def build(build: Build) -> Counts:
            return write_shards(path, turns, build.out)

        return Stage("parts:shard", build, {source: inputs[source]}, settings, LIBRARIES, size=path.stat().st_size)

    made = attempt.parts(map(part, named.values(), inputs, strict=True))

    def build(build: Build) -> Counts:
        for prefix, each in zip(named, made, strict=True):
            for name in each.names():
                build.link(each.folder / name, build.out / f"{prefix}-{name}")
        across = repeats([map_fingerprints(path) for path in sorted(build.out.glob("*.arrow"))])
        np.save(build.out / DUPLICATES, across)
        kept = sum(each.counts["dialogues"] for each in made) - len(across)
        if not kept:
            raise UserError("The corpus holds no dialogues. Check the files under `corpus`.")
        read = sum(counts["dialogues"] for name, counts in sources.items() if name.startswith("corpus/"))
        return {"dialogues": kept, "duplicates": read - kept, "shards": len(list(build.out.glob("*.parquet")))}

    return Stage("shard", build, inputs, settings, LIBRARIES, in_parts=True, sources=sources_in(anonymized, "corpus/"))


def write_shards(path: Path, turns: int, folder: Path) -> Counts:
    prints = map_fingerprints(path.with_suffix(".arrow"))
    repeated = repeats([prints])

    def pieces() -> Iterator[tuple[int, pa.Table, pa.Table]]:
        """The number of a shard, some of its dialogues, and their fingerprints."""
        parquet, row, turns_done = pq.ParquetFile(path), 0, 0
        for group in range(parquet.num_row_groups):
            dialogues = checked(parquet.read_row_group(group), path)
            keep = np.ones(len(dialogues), np.bool_)
            keep[repeated[slice(*np.searchsorted(repeated, [row, row + len(keep)]))] - row] = False
            dialogues, own = dialogues.filter(keep), prints.slice(row, len(keep)).filter(keep)
            offsets = turns_done + flatten(dialogues["turns"])[1]
            row, turns_done = row + len(keep), offsets[-1]
            for number, first, count in zip(*np.unique(offsets[:-1] // turns, True, return_counts=True), strict=True):
                yield int(number), dialogues.slice(first, count), own.slice(first, count)

    def noting(group: Iterator[tuple[int, pa.Table, pa.Table]], path: Path) -> Iterator[pa.Table]:
        with pa.ipc.new_stream(str(path), FINGERPRINTS) as stream:
            for _, dialogues, own in group:
                stream.write_table(own)
                yield dialogues

    for number, group in groupby(pieces(), lambda piece: piece[0]):
        with (folder / f"{number:05d}.parquet").open("wb") as file:
            write_parquet(noting(group, folder / f"{number:05d}.arrow"), file)
    return {"dialogues": len(prints) - len(repeated)}
