"""The kinds that label turns or tokens, with random heads: what must hold whatever the weights."""

import numpy as np
import pytest
import torch

from chats import dialogue
from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_chats
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.model import Model

KINDS = ["intent", "emotion", "entities", "outcome"]


@pytest.fixture
def untrained(encoder, chats, tmp_path):
    def make(name, train=chats, **settings):
        kind = kind_named(name)
        head = kind(encoder, 40, kind.settings_for(train, FinetuneConfig(**settings))).eval()
        if name == "entities":
            torch.nn.init.normal_(head.tagger.weight, std=0.3)
        return Model(encoder, head, tmp_path)

    return make


def answer(turn, name):
    """The labels, and apart from them the confidences, which may differ by rounding."""
    if name != "entities":
        return turn.get(name), [turn.get("confidence")]
    spans = turn.get(name, [])
    return [(each["start"], each["end"], each["label"]) for each in spans], [each["confidence"] for each in spans]


def assert_alike(turns, others, name):
    for turn, other in zip(turns, others, strict=True):
        (labels, confidences), (same_labels, same_confidences) = answer(turn, name), answer(other, name)
        assert labels == same_labels
        assert confidences == pytest.approx(same_confidences, abs=1e-4)


@pytest.mark.parametrize("prefixes", [False, True])
@pytest.mark.parametrize("name", KINDS)
def test_neither_later_turns_nor_batching_nor_labels_change_a_prediction(untrained, name, prefixes):
    model = untrained(name, prefixes=prefixes)
    together = model.predict(generate_chats(4, seed=2, labelled=True))
    assert len({str(answer(turn, name)) for record in together for turn in record["turns"]}) > 10
    for record, expected in zip(generate_chats(4, seed=2), together, strict=True):
        for end in range(1, len(record["turns"]) + 1):
            (changed,) = model.predict([{"turns": [*record["turns"][:end], {"text": "never mind " * end}]}])
            assert_alike(changed["turns"][:end], expected["turns"][:end], name)


@pytest.mark.parametrize("look_ahead", [False, True])
def test_earlier_turns_always_count_and_later_ones_only_on_request(untrained, look_ahead):
    asked = [dialogue("it leaks", "sorry", "yes", "done"), dialogue("it leaks", "a refund?", "yes", "done")]
    one, other = (record["turns"] for record in untrained("intent", look_ahead=look_ahead).predict(asked))
    assert one[2]["confidence"] != pytest.approx(other[2]["confidence"], abs=1e-6)
    assert (one[0]["confidence"] != pytest.approx(other[0]["confidence"], abs=1e-6)) == look_ahead


@pytest.mark.parametrize("name", KINDS)
def test_predict_labels_the_trained_roles_and_keeps_the_callers_keys(untrained, name):
    turns = [{"role": "User", "text": "hi " * 2000, "n": 1}, {"role": "agent", "text": ""}, {"text": ""}]
    model = untrained(name)
    (record,) = model.predict([{"id": 7, "shop": "a", "turns": turns}])
    assert (record["id"], record["shop"], record["turns"][0]["n"]) == (7, "a", 1)
    assert [name in turn and 0 <= turn["confidence"] <= 1 for turn in record["turns"]] == [True, False, True]
    assert name not in turns[0]
    assert name in model.predict([""])[0]["turns"][0]
    assert name not in model.predict([{"turns": turns[1:2]}])[0]["turns"][0]
    assert model.predict([]) == []


def test_the_end_of_a_long_turn_counts(untrained):
    one, other = untrained("intent").predict(["hello " * 3000 + end * 50 for end in ("refund ", "password ")])
    assert one["turns"][0]["confidence"] != pytest.approx(other["turns"][0]["confidence"], abs=1e-5)


@pytest.mark.parametrize("name", KINDS)
def test_every_label_of_a_long_dialogue_with_a_long_turn_is_taught_once(untrained, name):
    turns = [turn for record in generate_chats(20, seed=5, labelled=True) for turn in record["turns"]]
    text = "so " * 1500 + "kettle"
    if name == "entities":
        turns.append({"text": text, "entities": [{"start": len(text) - 6, "end": len(text), "label": "product"}]})
    table = from_records([{"turns": turns}])
    kind = untrained(name, table).kind
    examples = kind.examples(table, None)
    classes = examples.batch(np.arange(len(examples.tokens)), None).classes
    taught = np.bincount(classes)[1::2] if name == "entities" else np.bincount(classes)
    assert taught.tolist() == kind.settings["counts"]


def test_predicting_in_parts_changes_nothing(untrained, monkeypatch):
    model, records = untrained("entities"), list(generate_chats(5, seed=3))
    whole = model.predict(records)
    monkeypatch.setattr("dialoguebert.models.kinds.classifier.CHARACTERS_AT_ONCE", 300)
    for record, expected in zip(model.predict(records), whole, strict=True):
        assert_alike(record["turns"], expected["turns"], "entities")


@pytest.mark.parametrize(("name", "message"), [("intent", "at least two"), ("entities", "has no `entities`")])
def test_nothing_to_learn_is_refused(untrained, name, message):
    with pytest.raises(UserError, match=message):
        untrained(name, from_records([{"turns": [{"text": "a", "intent": "x", "entities": []}]}]))


def test_priming_alone_recognises_a_label_with_one_example(untrained):
    texts = ["where is my parcel"] * 50 + ["I forgot my password"]
    train = from_records({"turns": [{"text": text, "intent": text[-6:]}]} for text in texts)
    kind = untrained("intent", train).kind
    kind.prime(train, FinetuneConfig())
    assert [record["turns"][0]["intent"] for record in to_records(kind.predict(train))[-2:]] == ["parcel", "ssword"]


def test_abstaining_gives_up_the_asked_share_of_dev(untrained, chats):
    kind, dev = untrained("intent").kind, chats[:100]
    kind.calibrate(dev)
    kind.abstain(0.1)
    intents = [
        turn["intent"] for record in to_records(kind.predict(dev)) for turn in record["turns"] if "intent" in turn
    ]
    assert intents.count("out_of_scope") / len(intents) == pytest.approx(0.1, abs=0.01)
    with pytest.raises(UserError, match=r"from 0 to 0\.5"):
        kind.abstain(5)
    with pytest.raises(UserError, match="Only an `intent` model"):
        untrained("entities").kind.abstain(0.1)
