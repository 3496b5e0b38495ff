"""Parquet, and the Arrow files that Hugging Face `datasets` saves."""

import json
from collections.abc import Iterable, Iterator

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from dialoguebert.data_contracts.dialogue import FORMAT, FORMAT_KEY, SCHEMA
from dialoguebert.data_contracts.errors import UserError, require_format
from dialoguebert.tasks.reading.chunks import CHUNK_ROWS, Chunk, Input, text_column
from dialoguebert.tasks.reading.records import record_chunks

DIALOGUES_AT_ONCE = 4096


def read_parquet(given: Input) -> Iterator[Chunk]:
    with given.source.open() as file:
        try:
            parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
            size = DIALOGUES_AT_ONCE if has_turns(parquet.schema_arrow, given) else CHUNK_ROWS
            yield from batch_chunks(parquet.schema_arrow, parquet.iter_batches(size), given)
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):
                raise
            raise UserError(f"{given.source.name} is cut short, or is not a Parquet file. Copy it again.") from None


def read_arrow(given: Input) -> Iterator[Chunk]:
    with given.source.open() as file:
        try:
            reader = pa.ipc.open_stream(file)
            yield from batch_chunks(reader.schema, reader, given)
        except pa.ArrowInvalid:
            raise UserError(f"{given.source.name} is cut short, or is not an Arrow stream. Copy it again.") from None


def has_turns(schema: pa.Schema, given: Input) -> bool:
    return bool(given.names.matches("turns", [field.name for field in schema if pa.types.is_nested(field.type)]))


def batch_chunks(schema: pa.Schema, batches: Iterable[pa.RecordBatch], given: Input) -> Iterator[Chunk]:
    metadata = schema.metadata or {}
    require_format(int(metadata.get(FORMAT_KEY, FORMAT)), FORMAT, given.source.name)
    if schema.equals(SCHEMA):
        yield from (Chunk(dialogues=pa.Table.from_batches([batch]).cast(SCHEMA)) for batch in batches)
    elif has_turns(schema, given):
        yield from record_chunks(enumerate((row for batch in batches for row in batch.to_pylist()), 1), given)
    else:
        layout, done = given.names.row_layout(schema.names), 0
        features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features", {})
        for batch in batches:
            columns = {field: as_strings(batch[name], features.get(name)) for field, name in layout.items()}
            yield Chunk(pl.DataFrame(columns).with_columns(line=pl.int_range(pl.len()) + done + 1))
            done += len(batch)


def as_strings(column: pa.Array, feature: object) -> pl.Series:
    values = pl.Series(column)
    if isinstance(feature, dict) and "names" in feature:  # `datasets` stores a class label as its number
        return values.replace_strict(dict(enumerate(feature["names"])), default=None, return_dtype=pl.String)
    if isinstance(values.dtype, pl.Datetime):
        return values.dt.to_string("%Y-%m-%dT%H:%M:%S%.f" + "%:z" * bool(values.dtype.time_zone))
    if values.dtype.is_nested() or values.dtype.is_float():
        return text_column(column.to_pylist())
    return values.cast(pl.String)
