import numpy as np
import pyarrow as pa
import pytest

from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.models.channel import NOBODY, Channel, pauses

PEOPLE = ["Bob_", "Jane Doe", "Jane Roe", "张伟", "al", "[x]"]


def last_turn(text, later=()):
    turns = [{"speaker": name, "text": "hi"} for name in PEOPLE] + [{"speaker": "me2", "text": text}, *later]
    channel = Channel.of(from_records([{"turns": [{"speaker": "carol", "text": "hi"}]}, {"turns": turns}]))
    person = channel.addressees[len(PEOPLE) + 1]
    return None if person == NOBODY else PEOPLE[person - 1], channel.texts[len(PEOPLE) + 1].as_py()


@pytest.mark.parametrize(
    "opening",
    ["bob_: ", "BOB_, ", "@Bob_ ", "bob: ", "  bob_ : ", "bob_:", "bob_ ", "<@bob_> ", "@bob\N{NO-BREAK SPACE}"],
)
def test_an_address_is_read_as_people_type_it(opening):
    assert last_turn(opening + "try this") == ("Bob_", "try this")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("thanks bob_!", "Bob_"),
        ("!help | bob_", "Bob_"),
        ("ask @Bob_ about it", "Bob_"),
        ("Jane Doe: hi", "Jane Doe"),
        ("jane, hi", "Jane Roe"),
        ("张伟\N{FULLWIDTH COLON}你好", "张伟"),
        ("[x]: hi", "[x]"),
        ("al: hi", "al"),
        ("al fresco", None),
        ("as bob_ said", None),
        ("carol: you are in another log", None),
        ("dave: you speak later", None),
        ("me2: note to self", None),
        ("", None),
    ],
)
def test_who_is_addressed(text, expected):
    assert last_turn(text, [{"speaker": "dave", "text": "hi"}])[0] == expected


def test_a_group_has_three_speakers_with_no_role():
    def chat(speakers, **fields):
        return {"turns": [{"speaker": each, "text": "hi", **fields} for each in speakers]}

    table = from_records([chat("abAb"), chat("abc"), chat("abc", role="agent"), chat([None] * 3)])
    assert Channel.of(table).is_group.tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    "times",
    [
        ["23:59", None, "00:01"],
        ["12:59", "soon", "01:01"],
        ["3/4/26 11:59:30 AM", None, "3/4/26 12:01:30 PM"],
        ["2026-02-28T23:59:00Z", None, "2026-03-01 00:01"],
        ["1772323140", None, "1772323260000"],
    ],
)
def test_pauses_are_read_from_any_clock(times):
    assert pauses(pa.array([*times, "05:00"]), np.array([0, 3, 4])).tolist() == [0, 0, 120, 0]
