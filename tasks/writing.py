"""Writes dialogues or their vectors as JSON Lines or Parquet. A file appears whole or not at all."""

import gzip
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from dialoguebert.data_contracts.dialogue import SCHEMA, TURN, flatten
from dialoguebert.data_contracts.errors import UserError

SUFFIXES = (".jsonl", ".jsonl.gz", ".parquet")


def write_dialogues(tables: Iterable[pa.Table], path: Path) -> None:
    write_tables(tables, path, SCHEMA, json_lines)


def write_vectors(batches: Iterable[tuple[pa.ChunkedArray, NDArray[np.float32]]], path: Path, width: int) -> None:
    """Takes ids and their vectors."""
    schema = pa.schema({"id": pa.string(), "embedding": pa.list_(pa.float32(), width)})
    tables = (
        pa.table([ids, pa.FixedSizeListArray.from_arrays(rows.ravel(), width)], schema=schema) for ids, rows in batches
    )
    write_tables(tables, path, schema, lambda table: pl.DataFrame(table).write_ndjson().encode())


def write_tables(
    tables: Iterable[pa.Table], path: Path, schema: pa.Schema, as_lines: Callable[[pa.Table], bytes]
) -> None:
    name = path.name.lower()
    if not name.endswith(SUFFIXES):
        raise UserError(f"The name of the output, {path}, must end in {', '.join(SUFFIXES)}.")
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with partial.open("wb") as file:
            if name.endswith(".parquet"):
                write_parquet(tables, file, schema)
            else:
                with gzip.GzipFile("", "wb", 4, file, mtime=0) if name.endswith(".gz") else file as sink:
                    for table in tables:
                        sink.write(as_lines(table))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_parquet(tables: Iterable[pa.Table], file: IO[bytes], schema: pa.Schema = SCHEMA) -> None:
    """One row group for each table. Statistics are left out: they would only copy some text to the footer."""
    with pq.ParquetWriter(file, schema, compression="zstd", write_statistics=False) as writer:
        for table in tables:
            writer.write_table(table)


def json_lines(dialogues: pa.Table) -> bytes:
    """The same as `to_records`, in bulk."""
    columns = {name: dialogues[name] for name in SCHEMA.names}
    for name in ("turns", "candidates"):
        turns, offsets = flatten(dialogues[name])
        used = [field for field in turns.type.names if field == "text" or turns.field(field).null_count < len(turns)]
        slim = pa.StructArray.from_arrays([turns.field(field) for field in used], used)
        columns[name] = pa.ListArray.from_arrays(offsets, slim, mask=dialogues[name].combine_chunks().is_null())
    # Within a JSON string every quote is escaped, so these patterns match keys only.
    optional = "|".join([*TURN.names, "scores"])
    lines = (
        pl.struct(pl.all())
        .struct.json_encode()
        .str.replace_all(f',"candidates":null,"answer":null|,"solved":null,"solved_at":null|,"(?:{optional})":null', "")
        .str.replace_all(rf'\{{"(?:{optional})":null,', "{")
    )
    encoded: bytes = pl.DataFrame(pa.table(columns)).select((lines + "\n").str.join().cast(pl.Binary)).item()
    return encoded
