"""From ordered messages, as strings, to a table in the dialogue schema."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa

from dialoguebert.data_contracts.dialogue import SCHEMA, TURN, make_dialogues, make_turns
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of


def whole_number(value: Any) -> int:
    number = float(value)
    if not number.is_integer() or abs(number) >= 2**31:
        raise ValueError
    return int(number)


def entities(value: Any) -> list[dict[str, Any]]:
    if not isinstance(value, list):
        raise TypeError
    return [
        {"start": whole_number(span["start"]), "end": whole_number(span["end"]), "label": span["label"].strip()}
        | ({"confidence": float(span["confidence"])} if span.get("confidence") is not None else {})
        for span in value
    ]


PARSERS: dict[str, tuple[Callable[[Any], Any], str]] = {
    "entities": (entities, "a list of `start`, `end` and `label`"),
    "reply_to": (
        lambda value: [*map(whole_number, value if isinstance(value, list) else [value])],
        "a list of indexes",
    ),
    "thread": (whole_number, "a whole number"),
    "confidence": (float, "a number"),
    "answer": (whole_number, "an index or null"),
    "scores": (lambda value: [*map(float, value)], "a list of numbers"),
}


def parsed(field: str, cells: pl.Series) -> tuple[pa.Array, Flags]:
    """A column of JSON as its Arrow type, and which cells could not be read."""
    coded = cells.to_arrow().dictionary_encode()
    values, broken = [], []
    for cell in coded.dictionary.to_pylist():
        try:
            values.append(PARSERS[field][0](json.loads(cell, parse_int=str)))
        except AttributeError, KeyError, RecursionError, TypeError, ValueError:
            broken.append(len(values))
            values.append(None)
    kind = (SCHEMA if field in SCHEMA.names else TURN).field(field).type
    return pa.array(values, kind).take(coded.indices), np.isin(coded.indices.fill_null(-1), broken)


def nested(messages: pl.DataFrame, default_id: pl.Expr) -> tuple[pa.Table, dict[str, Ints]]:
    """The dialogues, and the rows of that table with each problem. A dialogue's messages must be adjacent."""
    owner = messages["dialogue"].rle_id().to_numpy()
    firsts = np.flatnonzero(np.diff(owner, prepend=-1))
    own = messages[firsts]
    own = own.with_columns(id=pl.coalesce("id", default_id) if "id" in own else default_id)
    problems = {}

    def typed(frame: pl.DataFrame, names: list[str], rows: Ints) -> dict[str, pa.Array]:
        columns = {}
        for name in names:
            if name in PARSERS and name in frame:
                columns[name], broken = parsed(name, frame[name])
                problems[f"`{name}` is not {PARSERS[name][1]}"] = np.unique(rows[broken])
            elif name in frame:
                columns[name] = frame[name].to_arrow()
        return columns

    turns = make_turns(typed(messages, TURN.names, owner))
    is_candidate = messages["candidate"].to_numpy() if "candidate" in messages else np.zeros(len(messages), np.bool_)
    # In plain dialogues, `answer` and `scores` mean something else.
    columns = typed(own, ["id", "answer", "scores"] if is_candidate.any() else ["id"], np.arange(len(own)))
    for name, chosen in (("turns", ~is_candidate), ("candidates", is_candidate)):
        counts = np.bincount(owner[chosen], minlength=len(own))
        values = turns if chosen.all() else turns.filter(chosen)
        columns[name] = pa.ListArray.from_arrays(offsets_of(counts), values, mask=pa.array(counts == 0))
    return make_dialogues(**columns), problems
