"""What a format hands over: messages as strings, which are then cleaned, grouped and checked in one way for all."""

import json
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date, time
from typing import Any

import polars as pl
import pyarrow as pa

from dialoguebert.data_contracts.config import ReadConfig
from dialoguebert.tasks.reading.columns import Recognizer
from dialoguebert.tasks.reading.sources import Source

CHUNK_ROWS = 100_000
CHUNK_CHARACTERS = 16 << 20
MAX_RECORD_CHARACTERS = 256 << 20
MAX_MESSAGE_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Input:
    source: Source
    config: ReadConfig
    names: Recognizer


@dataclass
class Chunk:
    messages: pl.DataFrame | None = None
    """One message a row: its `line`, and a string column for each field. A message's `line` is its record's."""
    whole: bool = False
    """Whether each line is a whole dialogue. If not, the messages are grouped once all are read."""
    dialogues: pa.Table | None = None
    """In place of messages, from a file that is already in our schema."""
    rejected: list[tuple[int, str]] = field(default_factory=list)
    """The line of each row that could not be parsed, and why."""


def as_text(value: Any) -> str | None:
    """A cell as it would be typed. Lists and objects become JSON."""
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can hold half an emoji
    if isinstance(value, float):
        return None if math.isnan(value) else str(int(value)) if value.is_integer() else str(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | dict | bool):
        return json.dumps(value, default=str)
    return None if value is None else str(value)


def text_column(values: Sequence[Any]) -> pl.Series:
    if set(map(type, values)) <= {str, type(None)}:
        try:
            return pl.Series(pa.array(values, pa.large_string()))
        except UnicodeEncodeError:
            pass
    return pl.Series([as_text(value) for value in values], dtype=pl.String)
