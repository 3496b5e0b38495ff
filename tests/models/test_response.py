import numpy as np
import pyarrow as pa
import pytest

from chats import dialogue
from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.models.calibration import best_threshold
from dialoguebert.models.kinds.kind import Negatives
from dialoguebert.models.kinds.replies import as_questions, next_replies, reply_pool
from dialoguebert.models.kinds.response import Response
from dialoguebert.models.metrics import Rankings


@pytest.fixture
def response(encoder, chats):
    return Response(encoder, 64, Response.settings_for(chats, FinetuneConfig()))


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
    scores = Rankings.of(
        np.array([1.0, 1, 0, 5, 2, 9]), np.array([0, 3, 5, 6]), np.array([0, 0, -1]), np.array([0, 0, 0])
    ).scores()
    assert (scores["recall_at_1"], scores["mrr"], scores["accuracy"]) == (50, 75, 66.67)


def test_none_of_these_is_learned_only_where_it_helps(response):
    tops, no = np.array([1.0, 2, 4, 5]), np.zeros(4, bool)
    assert best_threshold(tops, right=tops > 3, unanswerable=tops < 3) == 3
    assert best_threshold(tops, right=no, unanswerable=no) is None
    response.settings["threshold"] = 100
    assert response.predict(from_records([dialogue("a", candidates=[{"text": "b"}], answer=0)]))[
        "answer"
    ] == pa.chunked_array([[None]], pa.int32())
