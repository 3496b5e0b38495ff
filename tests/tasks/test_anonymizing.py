"""The cases are model-written and model-labelled, and every personal detail in them is invented."""

import re
import unicodedata
from itertools import product

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from chats import CASES, dialogue, read_jsonl
from dialoguebert.data_contracts.config import AnonymizeConfig
from dialoguebert.data_contracts.dialogue import checked, from_records, to_records
from dialoguebert.tasks.anonymizing import tagger
from dialoguebert.tasks.anonymizing.anonymizer import Anonymizer
from dialoguebert.tasks.anonymizing.identifiers import KEY_VARIABLE
from dialoguebert.tasks.anonymizing.joined import Joined

ALL_CASES = [case for name in ("anonymize", "anonymize-more") for case in read_jsonl(CASES / f"{name}.jsonl")]
REMOVED_TOO = {"Alexa", "Chase", "SQLSTATE 23505", "Speak To Human"}
"""Known errors, on the safe side."""


def anonymized(records, invent=False, **settings):
    result = Anonymizer(AnonymizeConfig(**settings)).apply(from_records(records), invent)
    return to_records(checked(result.dialogues, "the result"))


def texts(*turns, **settings):
    return [turn["text"] for turn in anonymized([dialogue(*turns)], **settings)[0]["turns"]]


def folded(text):
    return unicodedata.normalize("NFKC", text).lower()


@pytest.fixture(scope="module")
def results():
    return {invent: anonymized(ALL_CASES, invent) for invent in (False, True)}


@pytest.mark.parametrize("number", range(len(ALL_CASES)), ids=lambda number: f"{ALL_CASES[number]['kind']}-{number}")
def test_each_case_in_both_styles(results, number):
    for records in results.values():
        left = "\n".join(f"{turn.get('speaker', '')} {turn['text']}" for turn in records[number]["turns"])
        assert [value for value in ALL_CASES[number]["gone"] if folded(value) in folded(left)] == []
        assert [value for value in ALL_CASES[number]["kept"] if value not in left and value not in REMOVED_TOO] == []


def test_a_dialogues_result_does_not_depend_on_its_neighbours_or_on_blocks(results, monkeypatch):
    monkeypatch.setattr(tagger, "BLOCK", 17)
    assert anonymized(ALL_CASES[::-1])[::-1] == results[False]
    assert [anonymized([case])[0] for case in ALL_CASES[::20]] == results[False][::20]


def test_placeholders_are_typed_and_the_same_for_the_same_value_within_a_dialogue():
    assert texts("I'm Ada Okafor, on 312-555-0147 or 312-555-0199", "Ms Okafor, I will ring (312) 555 0199") == [
        "I'm <NAME_1>, on <PHONE_1> or <PHONE_2>",
        "Ms <NAME_1>, I will ring <PHONE_2>",
    ]


def test_placeholders_survive_a_second_pass():
    once = texts("my name is Ada Okafor, mail ada@example.com, card 4000 0566 5566 5556")
    assert once == ["my name is <NAME_1>, mail <EMAIL_1>, card <CARD_1>"]
    assert texts(*once) == once


def test_a_name_that_is_also_a_word_recurs_only_as_a_name():
    assert (
        texts("my name is Will Okafor", "Thanks Will. Will you wait? I will check")[1]
        == "Thanks <NAME_1>. Will you wait? I will check"
    )


@pytest.mark.parametrize("invent", [False, True])
def test_group_chats_keep_who_addresses_whom(invent):
    lines = [("xk_77", "can anyone help me?"), ("help", "XK_77: yes"), ("xk_77", "help, thanks @help")]
    (record,) = anonymized([{"turns": [{"speaker": speaker, "text": text} for speaker, text in lines]}], invent)
    first, second, third = record["turns"]
    assert first["speaker"] == third["speaker"] not in ("xk_77", second["speaker"])
    assert first["text"] == "can anyone help me?"
    assert second["text"].lower() == f"{first['speaker']}: yes".lower()
    assert third["text"] == f"{second['speaker']}, thanks @{second['speaker']}"


def test_candidates_are_anonymised_with_their_dialogue():
    (record,) = anonymized([dialogue("my name is Zubin Okafor", candidates=[{"text": "Hello okafor"}], answer=0)])
    assert (record["candidates"], record["answer"]) == ([{"text": "Hello <NAME_1>"}], 0)


def test_labelled_data_gets_invented_values_of_the_same_shape_and_its_spans_move():
    text = "🙏 I'm Ada Okafor, ring +1 (312) 555-0147 about the Bosch kettle"
    spans = [
        {"start": text.index(part), "end": text.index(part) + len(part), "label": part}
        for part in ("Ada", "Okafor", "555-0147", "Bosch")
    ]
    labelled, plain = anonymized([{"turns": [{"text": text, "entities": spans}]}, dialogue(text)], invent=None)
    (turn,) = labelled["turns"]
    parts = [turn["text"][span["start"] : span["end"]] for span in turn["entities"]]
    assert re.fullmatch(
        r"🙏 I'm ([A-Z][a-z]+) ([A-Z][a-z]+), ring \+\d \(\d{3}\) (\d{3}-\d{4}) about the (Bosch) kettle", turn["text"]
    ).groups() == tuple(parts)
    assert [part in text for part in parts] == [False, False, False, True]
    assert plain["turns"][0]["text"] == "🙏 I'm <NAME_1>, ring <PHONE_1> about the Bosch kettle"


def test_an_email_without_its_signs_is_replaced_by_one_of_the_same_sort():
    (record,) = anonymized([dialogue("hello", "what is your email?", "it is zubinokaforgmailcom")], invent=True)
    assert re.fullmatch("it is (?!zubin)[a-z]+(gmail|hotmail|yahoo|outlook)com", record["turns"][2]["text"])


def test_invented_values_vary_between_dialogues_and_do_not_depend_on_the_real_one():
    def invented(number):
        return [record["turns"][0]["text"] for record in anonymized([dialogue(f"call {number}")] * 5, invent=True)]

    assert invented("312-555-0147") == invented("646-555-0192")
    assert len(set(invented("312-555-0147"))) == 5


fragments = st.sampled_from(
    [
        "my name is Ada Okafor",
        "ada@example.com",
        "312-555-0147",
        "我叫沈若岚",
        "İ",
        "🙏",
        "\x01",
        "kettle",
        "",
        " ",
        ", ",
        "\n",
    ]
)


@given(
    st.lists(st.lists(fragments, max_size=6).map("".join), min_size=1, max_size=3),
    st.booleans(),
    st.randoms(use_true_random=False),
)
def test_any_span_stays_inside_its_text_and_an_untouched_one_keeps_its_words(turns, invent, rng):
    def spans(text):
        start = rng.randrange(len(text))
        anywhere = {"start": start, "end": rng.randint(start + 1, len(text)), "label": "any"}
        return [anywhere, {"start": len(text) - 1, "end": len(text), "label": "mark"}]

    (record,) = anonymized(
        [{"turns": [{"text": f"{text} ¶", "entities": spans(f"{text} ¶")} for text in turns]}], invent
    )
    assert [turn["text"][turn["entities"][1]["start"] : turn["entities"][1]["end"]] for turn in record["turns"]] == [
        "¶"
    ] * len(turns)


@given(st.lists(st.text("aé中🙏", max_size=5), min_size=1, max_size=4), st.randoms(use_true_random=False))
def test_bulk_edits_equal_python_slicing(strings, rng):
    joined = Joined(pa.array(["skipped", *strings]).slice(1))
    cuts = np.array([sorted(rng.choices(range(len(text) + 1), k=2)) for text in strings])
    starts, ends = (cuts + joined.offsets[:-1, None]).T
    assert joined.slices(starts[::-1], ends[::-1]).to_pylist()[::-1] == [
        text[a:b] for text, (a, b) in zip(strings, cuts, strict=True)
    ]
    edited = joined.edited(np.arange(len(strings)), starts, ends, pa.array(["<ñ>"] * len(strings)))
    assert edited.to_pylist() == [f"{text[:a]}<ñ>{text[b:]}" for text, (a, b) in zip(strings, cuts, strict=True)]


def test_users_add_patterns_and_lists():
    text = "Hi Alexa Okafor here, TK-12 is about project Blue Heron, not herons. Ask Marisol at 12 Elm Street"
    settings = {"patterns": {"ticket": r"TK-\d+"}, "deny": ["blue heron"], "allow": ["MARISOL"], "keep": ["address"]}
    assert texts(text, **settings) == [
        "Hi <NAME_1> here, <TICKET_1> is about project <PRIVATE_1>, not herons. Ask Marisol at 12 Elm Street"
    ]
    assert "heron" not in str(Anonymizer(AnonymizeConfig(**settings)).settings())


def test_values_are_counted_by_kind():
    table = from_records([dialogue("a@example.com or b@example.com"), {"turns": [{"speaker": "Ada", "text": "hi"}]}])
    assert Anonymizer(AnonymizeConfig()).apply(table, False).counts == {"EMAIL": 2, "SPEAKER": 1}


def test_only_personal_ids_get_a_keyed_hash(monkeypatch):
    personal = [
        "ada@example.com",
        "+13125550147",
        "whatsapp:447700900614",
        "13900001234",
        "chat_maria_gonzalez",
        "KX-77412",
    ]
    harmless = [
        "007",
        "train-12",
        "1_00012",
        "2004-11-15_03",
        "f7e9a8f3-21c1-4fef-a52e-447700900614",
        "1000047",
        "chat-0-15",
        "dev-3",
    ]

    def ids():
        return [
            record["id"]
            for record in anonymized([dialogue("my order number is KX-77412", id=each) for each in personal + harmless])
        ]

    first = ids()
    assert first[len(personal) :] == harmless
    assert all(re.fullmatch("[0-9a-f]{24}", each) for each in first[: len(personal)])
    assert ids() == first
    monkeypatch.setenv(KEY_VARIABLE, "another key")
    assert not set(ids()[: len(personal)]) & set(first)


def test_every_stored_field_that_is_free_text_is_cleaned():
    (record,) = anonymized(
        [{"turns": [{"text": "hi", "time": "ask Ada Okafor"}, {"text": "hi", "time": "2026-03-01T09:14:00"}]}]
    )
    assert [turn.get("time") for turn in record["turns"]] == [None, "2026-03-01T09:14:00"]


def test_speakers_with_similar_names_stay_apart():
    lines = [("ann", "hello"), ("ann_", "hello"), ("ann lee", "ann: is that you?")]
    (record,) = anonymized([{"turns": [{"speaker": speaker, "text": text} for speaker, text in lines]}])
    assert [turn["speaker"] for turn in record["turns"]] == ["<NAME_1>", "<NAME_2>", "<NAME_3>"]
    assert record["turns"][2]["text"] == "<NAME_1>: is that you?"


def test_a_nickname_goes_also_without_what_made_it_unique():
    said = [("DrZeus_", "hi"), ("quorx416", "hi"), ("user12", "DrZeus, quorx: is there a user manual?")]
    (record,) = anonymized([{"turns": [{"speaker": speaker, "text": text} for speaker, text in said]}])
    assert record["turns"][2]["text"] == "<NAME_1>, <NAME_2>: is there a user manual?"


def test_no_two_speakers_get_the_same_invented_name():
    names = ["zq" + "".join(letters) for letters in product("abcdefghi", repeat=3)]
    (record,) = anonymized([{"turns": [{"speaker": name, "text": "hi"} for name in names]}], invent=True)
    assert len({turn["speaker"] for turn in record["turns"]}) == len(names)
