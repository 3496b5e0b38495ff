import numpy as np
import pyarrow as pa
import pytest
import torch

from chats import dialogue
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_chats
from dialoguebert.models.kinds.kind import Negatives
from dialoguebert.models.kinds.replies import as_questions, next_replies, reply_pool
from dialoguebert.models.kinds.response import Response
from dialoguebert.models.kinds.turn_labels import Intent
from dialoguebert.models.metrics import best_threshold, ranking_scores
from dialoguebert.models.model import Model


@pytest.fixture
def intent(encoder, chats):
    kind = Intent(encoder, 40, Intent.settings_for(chats))
    torch.nn.init.normal_(kind.classifier.weight, std=0.2)
    return Model(encoder, kind)


@pytest.fixture
def response(encoder, chats):
    return Response(encoder, 64, Response.settings_for(chats))


def confidences(record):
    return [turn.get("confidence") for turn in record["turns"]]


def test_neither_later_turns_nor_batching_nor_labels_change_a_prediction(intent):
    records = list(generate_chats(6, seed=2, labelled=True))
    for record, together in zip(generate_chats(6, seed=2), intent.predict(records), strict=True):
        prefixes = intent.predict({"turns": record["turns"][:end]} for end in range(1, len(record["turns"]) + 1))
        assert [confidences(prefix)[-1] for prefix in prefixes] == pytest.approx(confidences(together), abs=2e-4)
        assert [prefix["turns"][-1].get("intent") for prefix in prefixes] == [
            t.get("intent") for t in together["turns"]
        ]


def test_predict_labels_the_trained_roles_and_keeps_the_callers_keys(intent):
    given = {
        "id": 7,
        "shop": "a",
        "turns": [{"role": "User", "text": "hi " * 2000, "n": 1}, {"role": "agent", "text": "", "intent": "x"}],
    }
    (record,) = intent.predict([given])
    assert (record["id"], record["shop"], record["turns"][0]["n"]) == (7, "a", 1)
    assert ["intent" in turn for turn in record["turns"]] == [True, False]
    assert "intent" not in given["turns"][0]
    assert "intent" in intent.predict(["where is my parcel"])[0]["turns"][0]
    assert intent.predict([]) == []


def test_one_label_is_refused():
    with pytest.raises(UserError, match="at least two"):
        Intent.settings_for(from_records([{"turns": [{"text": "a", "intent": "x"}]}]))


def test_replies_are_agent_turns_or_the_answer():
    options = [{"text": "no"}, {"text": "yes"}]
    table = from_records(
        [dialogue("a", "b", "c"), dialogue("d", "e", candidates=options, answer=1), dialogue("f", candidates=options)]
    )
    assert next_replies(table).to_pylist() == ["b", None, None, None, "yes", None]


def test_a_question_hides_the_true_next_turn_among_distinct_candidates(chats):
    whole = {record["id"]: record["turns"] for record in to_records(chats)}
    for question in to_records(as_questions(chats)):
        turns, texts = whole[question["id"]], [candidate["text"] for candidate in question["candidates"]]
        assert question["turns"] == turns[: len(question["turns"])]
        assert texts[question["answer"]] == turns[len(question["turns"])]["text"]
        assert len(set(texts)) == 100


def test_negatives_are_new_for_each_draw_and_repeat_for_a_seed(response, chats):
    examples = response.examples(chats, Negatives(reply_pool(chats), 16))
    one, again, other = (examples.batch(np.arange(3), np.random.default_rng(seed)) for seed in (0, 0, 1))
    assert one.replies.input_ids.tolist() == again.replies.input_ids.tolist() != other.replies.input_ids.tolist()
    texts = [tuple(each) for each in np.split(one.replies.input_ids, one.replies.sequence_offsets[1:-1])]
    assert len(set(texts)) == len(texts) > len(set(one.answers))


def test_a_candidates_score_does_not_depend_on_the_others(response):
    texts = ["Sorry to hear", "It ships on Monday", "Bye"]
    asked = [
        dialogue("it leaks", candidates=[{"text": text} for text in each]) for each in (texts, texts[::-1], texts[:1])
    ]
    forwards, backwards, alone = (response.predict(from_records([each]))["scores"][0].as_py() for each in asked)
    assert forwards == pytest.approx(backwards[::-1], abs=1e-4)
    assert forwards[:1] == pytest.approx(alone, abs=1e-4)


def test_ties_count_against_and_unanswerable_questions_have_no_rank():
    scores = ranking_scores(
        np.array([1.0, 1, 0, 5, 2, 9]), np.array([0, 3, 5, 6]), np.array([0, 0, -1]), np.array([0, 0, 0])
    )
    assert (scores["recall_at_1"], scores["mrr"], scores["accuracy"]) == (50, 75, 66.67)


def test_none_of_these_is_learned_only_where_it_helps(response):
    tops, no = np.array([1.0, 2, 4, 5]), np.zeros(4, bool)
    assert best_threshold(tops, right=tops > 3, unanswerable=tops < 3) == 3
    assert best_threshold(tops, right=no, unanswerable=no) is None
    response.settings["threshold"] = 100
    assert response.predict(from_records([dialogue("a", candidates=[{"text": "b"}], answer=0)]))[
        "answer"
    ] == pa.chunked_array([[None]], pa.int32())
