import numpy as np
import pyarrow as pa
import pytest
import torch

from chats import dialogue
from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records, to_records
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_channels
from dialoguebert.models.calibration import best_threshold, choice_weights
from dialoguebert.models.evaluation import evaluate_predictions
from dialoguebert.models.kinds.contexts import contexts
from dialoguebert.models.kinds.cues import Cues
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.kinds.negatives import Negatives, ReplyBank, with_look_alikes
from dialoguebert.models.kinds.replies import as_questions, next_replies, reply_pool
from dialoguebert.models.metrics import Rankings
from dialoguebert.models.model import Model
from dialoguebert.models.tokenized import AGENT, CUSTOMER, MEMBER

GROUP = [
    {"speaker": "ann", "text": "my kettle leaks"},
    {"speaker": "bob", "text": "where is my parcel"},
    {"speaker": "cy", "text": "Ann: shall I send a new one"},
    {"speaker": "dee", "text": "@bob it ships on Monday"},
    {"speaker": "ann", "text": "yes please"},
]


@pytest.fixture
def untrained(encoder, chats):
    def make(system="default", **settings):
        kind = kind_named("response", system)
        head = kind(encoder, 64, kind.settings_for(chats, FinetuneConfig(**settings))).eval()
        if system == "default":
            torch.nn.init.normal_(head.weigh.weight, std=0.1)
        return head

    return make


@pytest.fixture(params=["default", "dstc8"])
def response(untrained, request):
    return untrained(request.param)


def test_replies_are_agent_turns_or_the_answer():
    options = [{"text": "no"}, {"text": "yes"}]
    table = from_records(
        [dialogue("a", "b", "c"), dialogue("d", "e", candidates=options, answer=1), dialogue("f", candidates=options)]
    )
    assert next_replies(table).field("text").to_pylist() == ["b", None, None, None, "yes", None]


def test_a_question_hides_the_true_next_turn_among_distinct_candidates(chats):
    whole = {record["id"]: record["turns"] for record in to_records(chats)}
    for question in to_records(as_questions(chats)):
        turns, texts = whole[question["id"]], [candidate["text"] for candidate in question["candidates"]]
        assert question["turns"] == turns[: len(question["turns"])]
        assert texts[question["answer"]] == turns[len(question["turns"])]["text"]
        assert len(set(texts)) == 100


def test_the_speaker_of_a_candidate_does_not_give_the_answer_away():
    for question in to_records(as_questions(from_records(generate_channels(5, seed=0)))):
        assert len({candidate["speaker"] for candidate in question["candidates"]}) == 1


def test_negatives_are_new_for_each_draw_and_repeat_for_a_seed(response, chats):
    examples = response.examples(chats, Negatives(with_look_alikes(reply_pool(chats)), 16, 0.5))
    batches = (examples.batch(np.arange(8), np.random.default_rng(seed)) for seed in (0, 0, 1))
    one, again, other = (getattr(each, "replies", None) or each.packed for each in batches)
    assert one.input_ids.tolist() == again.input_ids.tolist() != other.input_ids.tolist()


@pytest.mark.parametrize("hard_share", [0, 1])
def test_a_wrong_reply_is_never_the_right_one_and_a_hard_one_is_alike_but_no_near_copy(untrained, hard_share):
    texts = ["Your kettle ships on Monday", "your kettle ships on Monday!", "Is your kettle red, or is it blue?"]
    pool = with_look_alikes(pa.array([*texts, "Bye", "", "Hello"]))
    assert [set(each) <= {2} for each in pool["look_alikes"].to_pylist()] == [True, True, False, True, True, True]
    bank = ReplyBank(pa.array(texts[2:]), Negatives(pool, 1, hard_share), untrained().as_replies)
    drawn = set(bank.wrong(bank.right.repeat(200), np.random.default_rng(0)).tolist())
    assert drawn <= {0, 1} if hard_share else drawn == {0, 1, 3, 4, 5}


@pytest.mark.parametrize("turns", [dialogue("it leaks", "oh", "help")["turns"], GROUP])
def test_a_candidates_score_does_not_depend_on_the_others(response, turns):
    response.settings["weights"] *= response.evidence(from_records([dialogue("a", candidates=[{"text": ""}])])).shape[1]
    said = [("ann", "Sorry to hear"), ("bob", "Sorry to hear"), (None, "It ships " * 200), ("eve", "")]
    options = [{"speaker": speaker, "text": text} for speaker, text in said]
    asked = [{"turns": turns, "candidates": each} for each in (options, options[::-1])]
    forwards, backwards = response.predict(from_records(asked))["scores"].to_pylist()
    alone = [response.predict(from_records([{"turns": turns, "candidates": [each]}])) for each in options]
    assert forwards == pytest.approx(backwards[::-1], abs=1e-4)
    assert forwards == pytest.approx([each["scores"][0][0].as_py() for each in alone], abs=1e-4)
    assert (forwards[0] != forwards[1]) == (turns is GROUP)


def test_training_scores_a_reply_as_predicting_does(untrained):
    kind, texts = untrained(), ["my kettle leaks", "A new kettle?", "yes", "It ships on Monday"]
    batch = kind.examples(from_records([dialogue(*texts)]), None).batch(np.arange(1), np.random.default_rng(0))
    assert len(batch.replies.slot_roles) == 3  # the two replies, and an echo of the context
    options = [{"text": text} for text in (*texts[1::2], texts[2])]
    scores = kind.predict(from_records(dialogue(*texts[:end], candidates=options) for end in (1, 3)))["scores"]
    plain = torch.nn.functional.cross_entropy(torch.tensor(scores.to_pylist()), torch.arange(2), reduction="sum")
    assert kind(batch)["response"].loss.item() == pytest.approx(plain.item(), abs=1e-3)


@pytest.mark.parametrize(
    ("speaker", "latest", "expected"),
    [
        ("ANN", 0, [("my kettle leaks", AGENT), ("shall I send a new one", CUSTOMER), ("yes please", AGENT)]),
        ("bob", 1, [("where is my parcel", AGENT), ("it ships on Monday", CUSTOMER), ("yes please", MEMBER)]),
        ("eve", 0, [("my kettle leaks", MEMBER), ("where is my parcel", MEMBER), ("yes please", MEMBER)]),
    ],
)
def test_a_group_chat_is_filtered_by_the_candidates_speaker(tokenizer, speaker, latest, expected):
    text, (last,) = contexts(from_records([{"turns": GROUP}]), tokenizer, np.array([4]), pa.array([speaker]), latest)
    first, (texts, roles) = text.dialogue_offsets[-2], zip(*expected, strict=True)
    assert text.roles[first : last + 1].tolist() == list(roles)
    assert text.tokens[text.turn_offsets[first] :].tolist() == tokenizer.encode(pa.array(texts))[0].tolist()


@pytest.mark.parametrize("switch", [True, False])
def test_the_papers_pair_marks_utterances_turns_and_sides(untrained, switch):
    kind = untrained("dstc8", switch=switch)
    turns = [{"speaker": speaker, "text": "hello"} for speaker in "abba"]
    table = from_records([{"turns": turns, "candidates": [{"text": "yes"}, {"text": "no"}], "answer": 0}])
    pairs = kind.examples(table, None).batch(np.arange(1), np.random.default_rng(0))
    assert pairs.parts.tolist() == 2 * [0, 1, 0, 0, 1, 0, 1, 2, 3]
    assert pairs.packed.slot_roles.tolist() == 2 * [switch * side for side in (0, 0, 1, 1, 1, 0, 0, 0, 1)]


def test_suggestions_are_the_best_of_the_bank(untrained, chats, tmp_path):
    kind, bank, asked = untrained(), reply_pool(chats).to_pylist()[::20][:40], dialogue("my kettle leaks")
    model = Model(kind.encoder, kind, tmp_path)
    (suggested,) = model.suggester(bank * 2, count=3)([asked])
    (ranked,) = model.predict([asked | {"candidates": [{"text": text} for text in bank]}])
    assert [each["text"] for each in suggested["candidates"]] == [bank[n] for n in np.argsort(ranked["scores"])[:-4:-1]]
    with pytest.raises(UserError, match="holds no replies"):
        model.suggester([])


def test_ties_count_against_and_unanswerable_questions_have_no_rank():
    scores = Rankings.of(
        np.array([1.0, 1, 0, 5, 2, 9]), np.array([0, 3, 5, 6]), np.array([0, 0, -1]), np.array([0, 0, 0])
    ).scores()
    assert (scores["recall_at_1"], scores["mrr"], scores["accuracy"]) == (50, 75, 66.67)
    assert scores["dstc8"] == 87.5


def test_none_of_these_is_learned_only_where_it_helps(response):
    tops, no = np.array([1.0, 2, 4, 5]), np.zeros(4, bool)
    assert best_threshold(tops, right=tops > 3, unanswerable=tops < 3) == 3
    assert best_threshold(tops, right=no, unanswerable=no) is None
    response.settings["threshold"] = 100
    assert response.predict(from_records([dialogue("a", candidates=[{"text": "b"}], answer=0)]))[
        "answer"
    ] == pa.chunked_array([[None]], pa.int32())


def test_an_echo_of_the_context_ranks_below_a_reply_on_its_subject(untrained):
    options = [{"text": "my kettle leaks"}, {"text": "so the kettle leaks"}]
    (echo, reply), *_ = untrained().predict(from_records([dialogue("my kettle leaks", candidates=options)]))["scores"]
    assert echo.as_py() < reply.as_py()


def test_a_wrong_choice_is_quoted_beside_the_right_reply(untrained, tmp_path):
    options = [{"text": "my kettle leaks"}, {"text": "so the kettle leaks"}]
    gold = from_records(dialogue("my kettle leaks", id=str(n), candidates=options, answer=n) for n in range(2))
    kind = untrained()
    (mistake,) = evaluate_predictions(kind, gold, kind.predict(gold), tmp_path).mistakes
    assert (mistake.id, mistake.gold, mistake.predicted) == ("0", "my kettle leaks", "so the kettle leaks")


def cues_of(turns, speaker, *texts):
    cues = Cues()
    cues.fit(pa.array(["Hello there.", "i dont know", "What is it?", "no idea"]))
    return cues(from_records([{"turns": turns, "candidates": [{"speaker": speaker, "text": text} for text in texts]}]))


def test_a_reply_in_its_speakers_style_is_favoured_and_a_newcomer_has_no_style():
    turns = [{"speaker": "ann", "text": "i dont get it"}, {"speaker": "bob", "text": "Restart it. Then wait."}]
    ann, bob, eve = (cues_of(turns, name, "i cant do that", "Try again. It works.") for name in ("ann", "bob", "eve"))
    assert ann[0, 0] > ann[1, 0]
    assert bob[0, 0] < bob[1, 0]
    assert eve[:, :4] == pytest.approx(0, abs=1e-6)


def test_only_another_member_of_a_group_counts_as_named():
    texts = ["ask Dee.", "@bob hello", "this is ann", "ask zed", "bobbin", ""]
    assert cues_of(GROUP, "ann", *texts)[:, 1].tolist() == [1, 1, 0, 0, 0, 0]
    assert not cues_of(GROUP[:2], "ann", *texts)[:, 1].any()


def test_likeness_is_to_the_turns_from_and_to_the_speaker():
    own, answer, other = cues_of(GROUP, "bob", "where is my parcel", "it ships on Monday", "我的水壶漏水")[:, 2:4]
    assert (own[0], answer[1], *other) == pytest.approx((1, 1, 0, 0))


@pytest.mark.parametrize(("questions", "least", "most"), [(0, 0, 0), (3, -0.3, 0.4), (2000, 1.6, 2.2)])
def test_a_cue_gets_its_true_weight_from_many_questions_and_little_from_few(questions, least, most):
    rng = np.random.default_rng(0)
    evidence = rng.normal(size=(2500, 10, 3)) * [1, 1, 0]
    answers = (evidence @ [1, 2, 0] + rng.gumbel(size=(2500, 10))).argmax(axis=1)
    answers[questions:] = -1
    _, cue, constant = choice_weights(evidence.reshape(-1, 3), 10 * np.arange(2501), answers)
    assert least <= cue <= most
    assert constant == 0
