"""Records, such as JSON objects: each is a whole dialogue, or one message."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from typing import Any

import numpy as np
import polars as pl

from dialoguebert.data_contracts.dialogue import Record
from dialoguebert.tasks.reading.chunks import CHUNK_CHARACTERS, CHUNK_ROWS, Chunk, Input, text_column
from dialoguebert.tasks.reading.columns import DIALOGUE_FIELDS, TURN_FIELDS, Layout, Recognizer
from dialoguebert.tasks.reading.dstc8 import from_dstc8

Numbered = tuple[int, Any]
SNIFFED = 100


@dataclass(frozen=True)
class Unparsed:
    reason: str


@lru_cache(4096)
def layout_of(keys: tuple[str, ...], fields: tuple[str, ...], names: Recognizer) -> Layout:
    return names.layout(keys, fields)


def turns_of(record: Any, names: Recognizer) -> list[Any] | None:
    if not isinstance(record, dict):
        return None
    lists = tuple(key for key, value in record.items() if isinstance(value, list))
    key = layout_of(lists, ("turns",), names).get("turns")
    return record[key] if key else None


def record_chunks(records: Iterable[Numbered], given: Input) -> Iterator[Chunk]:
    records = iter(records)
    head = list(islice(records, SNIFFED))
    if len(head) == 1 and (inner := unwrapped(head[0][1], given.names)):
        yield from record_chunks(enumerate(inner, 1), given)
    elif any(turns_of(record, given.names) is not None for _, record in head):
        yield from dialogue_chunks(chain(head, records), given.names)
    else:
        yield from message_chunks(chain(head, records), given.names)


def unwrapped(document: Any, names: Recognizer) -> list[Any] | None:
    """The records of a document like `{"count": 2, "data": [...]}`."""
    if not isinstance(document, dict):
        return None
    lists = [value for value in document.values() if isinstance(value, list) and value and isinstance(value[0], dict)]
    if len(lists) != 1 or names.matches("text", document):
        return None
    first = lists[0][0]
    names_a_conversation = [key for key in names.matches("id", first) if key.lower() not in ("id", "uuid")]
    is_one_dialogue = turns_of(document, names) and not turns_of(first, names) and not names_a_conversation
    return None if is_one_dialogue else lists[0]


def problem_with(record: Any) -> str:
    return record.reason if isinstance(record, Unparsed) else "the record is not a JSON object"


def columns_of(items: Sequence[Record], layouts: Sequence[Layout]) -> dict[str, pl.Series]:
    fields = dict.fromkeys(chain.from_iterable({id(layout): layout for layout in layouts}.values()))
    columns = {
        field: [item.get(layout.get(field, "")) for item, layout in zip(items, layouts, strict=True)]
        for field in fields
    }
    if not set(map(type, columns.get("text", ()))) <= {str}:
        columns["text"] = [message_text(item, layout.get("text")) for item, layout in zip(items, layouts, strict=True)]
    return {field: text_column(values) for field, values in columns.items()}


def message_text(item: Record, key: str | None) -> Any:
    """OpenAI's `content` may be a list of parts, or null beside a tool call."""
    value = item.get(key or "")
    if isinstance(value, list):
        parts = (part.get("text") if isinstance(part, dict) else part for part in value)
        return "\n".join(part for part in parts if isinstance(part, str))
    if value is None and (key == "content" or "tool_calls" in item):
        return ""
    return None if isinstance(value, dict) else value


def message_chunks(records: Iterator[Numbered], names: Recognizer) -> Iterator[Chunk]:
    layout: Layout = {}
    keys: dict[str, None] = {}
    while batch := list(islice(records, CHUNK_ROWS // 4)):
        rejected = [(line, problem_with(record)) for line, record in batch if not isinstance(record, dict)]
        rows = {line: record for line, record in batch if isinstance(record, dict)}
        if not rows:
            yield Chunk(rejected=rejected)
            continue
        keys |= dict.fromkeys(chain.from_iterable(rows.values()))
        # A label may first appear late in a file; what was recognised before stays as it is.
        layout = names.row_layout(list(keys)) | layout
        columns = columns_of(list(rows.values()), [layout] * len(rows))
        yield Chunk(pl.DataFrame({"line": list(rows), **columns}), rejected=rejected)


def dialogue_chunks(records: Iterable[Numbered], names: Recognizer) -> Iterator[Chunk]:
    batch = DialogueBatch(names)
    for line, record in records:
        batch.add(line, from_dstc8(record) if isinstance(record, dict) and "messages-so-far" in record else record)
        if len(batch.turns) + len(batch.rejected) >= CHUNK_ROWS or batch.characters >= CHUNK_CHARACTERS:
            yield batch.chunk()
            batch = DialogueBatch(names)
    yield batch.chunk()


class DialogueBatch:
    """Lays the turns and candidates of whole dialogues out as one flat table."""

    def __init__(self, names: Recognizer) -> None:
        self.names = names
        self.lines: list[int] = []
        self.records: list[Record] = []
        self.record_layouts: list[Layout] = []
        self.turns: list[Record] = []
        self.sizes: list[int] = []  # for each record, its turns and then its candidates
        self.rejected: list[tuple[int, str]] = []
        self.characters = 0

    def add(self, line: int, record: Any) -> None:
        if not isinstance(record, dict):
            self.rejected.append((line, problem_with(record)))
            return
        layout = layout_of(tuple(record), DIALOGUE_FIELDS[1:], self.names)
        turns, candidates = turns_of(record, self.names), record.get(layout.get("candidates", "")) or []
        if not turns or not isinstance(candidates, list):
            self.rejected.append((line, "the candidates are not a list" if turns else "there are no turns"))
            return
        items = turns + candidates
        if not set(map(type, items)) <= {dict}:
            items = [item if isinstance(item, dict) else {"text": item} for item in items]
        self.lines.append(line)
        self.records.append(record)
        self.record_layouts.append(layout)
        self.turns += items
        self.sizes += (len(turns), len(candidates))
        self.characters += len(items) * len(str(items[-1]))  # an estimate, which is enough to bound a chunk

    def chunk(self) -> Chunk:
        if not self.records:
            return Chunk(rejected=self.rejected)
        shapes = list(map(tuple, self.turns))
        layouts = {keys: layout_of(keys, TURN_FIELDS, self.names) for keys in dict.fromkeys(shapes)}
        if not any("text" in layout for layout in layouts.values()):
            raise self.names.missing("text", shapes[0])
        own: list[Layout] = [
            {key: layout[key] for key in ("id", "answer", "scores") if key in layout} for layout in self.record_layouts
        ]
        dialogues = pl.DataFrame({"line": self.lines, **columns_of(self.records, own)})
        part = np.repeat(np.arange(len(self.sizes)), self.sizes)
        turns = pl.DataFrame({"candidate": part % 2 == 1, **columns_of(self.turns, [layouts[keys] for keys in shapes])})
        return Chunk(dialogues[part // 2].hstack(turns), whole=True, rejected=self.rejected)
