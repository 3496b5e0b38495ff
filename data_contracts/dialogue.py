"""The one data format: its Arrow schema, its rules, and flat views of its turns."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.errors import UserError, require_format
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, places

FORMAT = 1
FORMAT_KEY = b"dialoguebert.format"

Role = Literal["customer", "agent", "system"]
ROLES: tuple[Role, ...] = get_args(Role)
ROLE_NAMES: dict[str, Role] = {
    name: role
    for role, names in zip(
        ROLES,
        (
            "customer,user,usr,human,client,visitor,guest,caller,contact,consumer,buyer,requester,end user,enduser,"
            "lead,inbound,incoming,student,客户,用户,顾客,访客,买家",
            "agent,assistant,gpt,bot,chatbot,ai,model,operator,support,admin,staff,advisor,rep,representative,seller,"
            "teammate,wizard,sys,outbound,outgoing,客服,坐席,卖家,商家,机器人,助手",
            "system,developer,tool,function,action,event,系统",
        ),
        strict=True,
    )
    for name in names.split(",")
}
OUTCOMES = ("accept", "reject", "none")

ENTITY = pa.struct({"start": pa.int32(), "end": pa.int32(), "label": pa.string(), "confidence": pa.float64()})
TURN = pa.struct(
    {
        "role": pa.string(),
        "speaker": pa.string(),
        "time": pa.string(),
        "text": pa.string(),
        "intent": pa.string(),
        "emotion": pa.string(),
        "entities": pa.list_(ENTITY),
        "outcome": pa.string(),
        "reply_to": pa.list_(pa.int32()),
        "thread": pa.int32(),
        "confidence": pa.float64(),
    }
)
SCHEMA = pa.schema(
    {
        "id": pa.string(),
        "turns": pa.list_(TURN),
        "candidates": pa.list_(TURN),
        "answer": pa.int32(),
        "scores": pa.list_(pa.float64()),
        "solved": pa.bool_(),
        "solved_at": pa.int32(),
    },
    metadata={FORMAT_KEY: str(FORMAT)},
)

Record = dict[str, Any]


def flatten(lists: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, Ints]:
    """A list column's values, and the offsets that group them. A null list counts as empty."""
    array = lists.combine_chunks() if isinstance(lists, pa.ChunkedArray) else lists
    return array.flatten(), offsets_of(pc.list_value_length(array).fill_null(0).to_numpy())


def flags(array: pa.Array | pa.ChunkedArray) -> Flags:
    """A boolean column in NumPy, with null as false."""
    return np.asarray(array.fill_null(False), dtype=np.bool_)


def with_column(dialogues: pa.Table, name: str, values: pa.Array) -> pa.Table:
    return dialogues.set_column(SCHEMA.get_field_index(name), SCHEMA.field(name), values.cast(SCHEMA.field(name).type))


def make_turns(fields: Mapping[str, pa.Array]) -> pa.Array:
    """Turns from flat columns; the fields left out are null."""
    count = len(fields["text"])
    columns = [fields[f.name].cast(f.type) if f.name in fields else pa.nulls(count, f.type) for f in TURN]
    return pa.StructArray.from_arrays(columns, fields=list(TURN))


def with_turn_fields(dialogues: pa.Table, column: str = "turns", **fields: pa.Array) -> pa.Table:
    """The dialogues with some fields of every turn replaced by flat arrays."""
    turns, offsets = flatten(dialogues[column])
    changed = make_turns({field.name: turns.field(field.name) for field in TURN} | fields)
    missing = dialogues[column].combine_chunks().is_null()
    return with_column(dialogues, column, pa.ListArray.from_arrays(offsets, changed, mask=missing))


def make_dialogues(**columns: pa.Array) -> pa.Table:
    """A table in the schema; the columns left out are null."""
    count = len(columns["id"])
    arrays = [columns[f.name].cast(f.type) if f.name in columns else pa.nulls(count, f.type) for f in SCHEMA]
    return pa.Table.from_arrays(arrays, schema=SCHEMA)


def faults(dialogues: pa.Table) -> dict[str, Ints]:
    """The rows that break each rule of the format."""
    turns, offsets = flatten(dialogues["turns"])
    candidates, candidate_offsets = flatten(dialogues["candidates"])
    entities, entity_offsets = flatten(turns.field("entities"))
    links, link_offsets = flatten(turns.field("reply_to"))
    row, entity_turn, link_turn = owners(offsets), owners(entity_offsets), owners(link_offsets)

    def outside(values: pa.Array, allowed: tuple[str, ...]) -> Flags:
        return ~flags(pc.is_in(values, pa.array([*allowed, None])))

    start, end = (entities.field(edge).fill_null(-1).to_numpy() for edge in ("start", "end"))
    text_length = pc.utf8_length(turns.field("text").take(entity_turn)).fill_null(0).to_numpy()
    parent = links.fill_null(-1).to_numpy()
    answer = np.asarray(dialogues["answer"].fill_null(0))
    unlisted = flags(dialogues["answer"].is_valid()) & ((answer < 0) | (answer >= np.diff(candidate_offsets)))
    found = {
        "the id is missing": np.flatnonzero(flags(dialogues["id"].is_null())),
        "there are no turns": np.flatnonzero(np.diff(offsets) == 0),
        "a turn has no text": row[flags(turns.field("text").is_null())],
        "a role is not customer, agent or system": row[outside(turns.field("role"), ROLES)],
        "an outcome is not accept, reject or none": row[outside(turns.field("outcome"), OUTCOMES)],
        "an entity lies outside its text": row[entity_turn[(start < 0) | (end <= start) | (end > text_length)]],
        "an entity has no label": row[entity_turn[flags(entities.field("label").is_null())]],
        "reply_to is not this turn or an earlier one": row[
            link_turn[(parent < 0) | (parent > places(offsets)[link_turn])]
        ],
        "a candidate has no text": owners(candidate_offsets)[flags(candidates.field("text").is_null())],
        "the answer is not the index of a candidate": np.flatnonzero(unlisted),
    }
    return {reason: np.unique(rows) for reason, rows in found.items() if len(rows)}


def checked(dialogues: pa.Table, place: object) -> pa.Table:
    """The same table, once it is known to keep the schema and its rules."""
    require_format(int((dialogues.schema.metadata or {}).get(FORMAT_KEY, FORMAT)), FORMAT, place)
    if not dialogues.schema.equals(SCHEMA):
        raise UserError(f"{place} does not have the dialogue schema. `dialoguebert convert` writes files that do.")
    for reason, rows in faults(dialogues).items():
        raise UserError(f"{place}: in dialogue {rows[0]} (counting from 0), {reason}.")
    return dialogues


def from_records(records: Iterable[Mapping[str, Any]]) -> pa.Table:
    """Dialogues in the JSON Lines form, as a checked table. Keys that the format lacks are ignored."""

    def turn(fields: Mapping[str, Any]) -> Record:
        names = {key: str(fields[key]) for key in ("role", "speaker", "time") if fields.get(key) is not None}
        if role := names.get("role"):
            names["role"] = ROLE_NAMES.get(role.lower(), role)
        return {**fields, **names}

    def dialogue(number: int, record: Mapping[str, Any]) -> Record:
        lists = {key: [turn(fields) for fields in record[key]] for key in ("turns", "candidates") if record.get(key)}
        return {**record, "id": str(record.get("id", number)), **lists, "solved": None, "solved_at": None}

    try:
        table = pa.Table.from_pylist([dialogue(*numbered) for numbered in enumerate(records)], SCHEMA)
    except AttributeError, TypeError, pa.ArrowException:
        # Arrow's own message quotes the value, which may be personal.
        raise UserError('Each dialogue must look like {"id": "1", "turns": [{"text": "Hello"}]}.') from None
    return checked(table, "The dialogues given")


def to_records(dialogues: pa.Table) -> list[Record]:
    """The JSON Lines form, which leaves out null fields, except `answer` and `solved_at`, where null says something."""

    def filled(fields: Record) -> Record:
        given = {key: value for key, value in fields.items() if value is not None}
        return given | {"entities": [*map(filled, given["entities"])]} if "entities" in given else given

    records = [filled(row) for row in dialogues.to_pylist()]
    for record in records:
        record["turns"] = [filled(turn) for turn in record["turns"]]
        if "candidates" in record:
            record["candidates"] = [filled(turn) for turn in record["candidates"]]
            record.setdefault("answer", None)
        if "solved" in record:
            record.setdefault("solved_at", None)
    return records
