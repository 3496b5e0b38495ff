import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chats import dialogue
from dialoguebert.data_contracts.dialogue import FORMAT_KEY, SCHEMA, checked, faults, from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import list_hashes, offsets_of

FULL = {
    "id": "007",
    "turns": [
        {
            "role": "customer",
            "text": "my 🫖 leaks",
            "intent": "defect",
            "entities": [{"start": 3, "end": 4, "label": "item"}],
        },
        {"role": "agent", "speaker": "a17", "time": "2026-03-01T09:14:00", "text": "A new one?", "entities": []},
        {"text": "yes", "outcome": "accept", "reply_to": [1, 2]},
    ],
    "candidates": [{"text": "Done"}],
    "answer": None,
}


def test_records_survive_the_schema():
    assert to_records(from_records([FULL, dialogue("hi")])) == [FULL, dialogue("hi")]


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        ({"turns": [{"text": "a"}]}, "id is missing"),
        ({"id": "1", "turns": []}, "no turns"),
        ({"id": "1", "turns": [{"role": "agent"}]}, "no text"),
        ({"id": "1", "turns": [{"text": "a", "role": "boss"}]}, "role"),
        ({"id": "1", "turns": [{"text": "a", "outcome": "maybe"}]}, "outcome"),
        ({"id": "1", "turns": [{"text": "🫖", "entities": [{"start": 0, "end": 2, "label": "x"}]}]}, "outside"),
        ({"id": "1", "turns": [{"text": "a", "entities": [{"start": 0, "end": 1}]}]}, "no label"),
        ({"id": "1", "turns": [{"text": "a", "reply_to": [1]}, {"text": "b"}]}, "reply_to"),
        (dialogue("a", candidates=[{"text": "b"}], answer=1), "answer"),
        (dialogue("a", candidates=[{"role": "agent"}]), "candidate has no text"),
    ],
)
def test_each_rule_finds_its_row_also_in_a_slice(record, reason):
    ((found, rows),) = faults(pa.Table.from_pylist([FULL, FULL, record, FULL], SCHEMA).slice(1)).items()
    assert reason in found
    assert rows.tolist() == [1]


def test_a_later_format_is_refused():
    with pytest.raises(UserError, match="Upgrade"):
        checked(from_records([FULL]).replace_schema_metadata({FORMAT_KEY: "2"}), "a shard")


def test_a_malformed_record_is_not_quoted():
    with pytest.raises(UserError) as error:
        from_records([{"turns": [{"text": "a", "reply_to": "Ada Okafor"}]}])
    assert "Okafor" not in str(error.getrepr(style="short", chain=True)).replace('"Ada Okafor"}]}])', "")


@given(st.lists(st.lists(st.integers(0, 3), max_size=4), min_size=1))
def test_lists_hash_alike_only_when_equal(lists):
    values = np.array([value for each in lists for value in each], np.uint64)
    hashes = list_hashes(values, offsets_of(np.array([len(each) for each in lists])))
    assert len(set(zip(hashes, map(tuple, lists), strict=True))) == len(set(hashes)) == len(set(map(tuple, lists)))
