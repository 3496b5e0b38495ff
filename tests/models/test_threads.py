import numpy as np
import pyarrow as pa
import pytest
import torch
from scipy.optimize import linear_sum_assignment
from sklearn import metrics

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flatten, from_records, to_records, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.demo.chats import generate_channels
from dialoguebert.models.ensembles import blend
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.kinds.links import in_likeliest_threads, link_term, linked, links_of, parents
from dialoguebert.models.thread_metrics import Threading

LOGS = list(generate_channels(3, seed=0))


def untrained(encoder, system="default", train=LOGS, **settings):
    kind = kind_named("threads", system)
    return kind(encoder, 40, kind.settings_for(from_records(train), FinetuneConfig(reach=12, **settings))).eval()


@pytest.fixture(params=["default", "dstc8"])
def linker(encoder, request):
    torch.set_grad_enabled(False)
    yield untrained(encoder, request.param)
    torch.set_grad_enabled(True)


def log(*links):
    return {"turns": [{"text": "hi", "reply_to": each} for each in links]}


def scores(gold, predicted):
    gold, predicted = from_records(gold), from_records(predicted)
    return Threading.of(links_of(gold), links_of(predicted), flatten(gold["turns"])[1]).scores()


def test_neither_later_turns_nor_other_logs_nor_labels_change_a_link(linker, monkeypatch):
    together = linker.link_logits(from_records(LOGS))[len(LOGS[0]["turns"]) :]
    monkeypatch.setattr("dialoguebert.models.kinds.threads.PREDICTED_STRETCH", 7)
    for end in (1, 5, 35):
        turns = [turn | {"reply_to": None} for turn in LOGS[1]["turns"][:end]]
        alone = linker.link_logits(from_records([{"turns": [*turns, {"speaker": "hello", "text": "hi"}]}]))
        assert alone[:end].softmax(1) == pytest.approx(together[:end].softmax(1), abs=1e-5)


def test_training_scores_links_as_predicting_does(linker):
    sparse = [
        {"turns": [turn | {"reply_to": None} if n % 9 else turn for n, turn in enumerate(each["turns"])]}
        for each in LOGS
    ]
    table = from_records(sparse)
    examples, true = linker.examples(table, None), parents(table, linker.reach)
    plain = link_term(linker.link_logits(table)[true.any(1)], true[true.any(1)])
    trained = linker(examples.batch(np.arange(len(examples.tokens)), None))["links"]
    assert trained.loss.item() == pytest.approx(plain.loss.item(), rel=1e-4)


def test_a_log_of_bare_texts_gets_valid_links(linker):
    (record,) = to_records(
        linker.predict(from_records([{"turns": [{"text": text} for text in ("", "a " * 999, "b")]}]))
    )
    assert [
        0 <= turn["reply_to"][0] <= n and 0 < turn["confidence"] <= 1 for n, turn in enumerate(record["turns"])
    ] == [True] * 3


@pytest.mark.parametrize("structure", [True, False])
def test_times_count_unless_structure_is_off(encoder, structure):
    kind, untimed = untrained(encoder, structure=structure), [turn | {"time": None} for turn in LOGS[0]["turns"]]
    with torch.no_grad():
        one, other = (kind.link_logits(from_records([each])) for each in (LOGS[0], {"turns": untimed}))
    assert torch.equal(one, other) != structure


def test_threads_are_numbered_within_their_log():
    records = to_records(linked(from_records([log(*[None] * 5), log(None, None)]), np.array([0, 0, 2, 1, 3, 0, 1])))
    assert [[turn["thread"] for turn in record["turns"]] for record in records] == [[0, 1, 0, 0, 1], [0, 0]]


def test_two_doubtful_parents_in_one_thread_outweigh_a_likelier_one_in_another():
    chances = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [1, 0, 0, 0], [0, 0.4, 0.25, 0.35]], np.float32)
    assert in_likeliest_threads(chances).tolist() == [0, 1, 0, 3]


def test_several_parents_add_up_and_far_ones_are_reported(encoder):
    assert link_term(torch.zeros(1, 4), np.array([[0, 1, 1, 0]], bool)).loss.item() == pytest.approx(np.log(2))
    assert untrained(encoder).notes(from_records([log(*[[0]] * 15)])) == {"parents_out_of_reach": 2}
    with pytest.raises(UserError, match="`reply_to`"):
        untrained(encoder, train=[log([0], None)])


def test_context_lines_join_conversations_and_singletons_are_not_counted():
    found = scores([log(None, [0], [0], [3], [4], [4, 3])], [log(None, [1], [1], [3], [4], [4])])
    assert (found["link_precision"], found["link_recall"]) == (60, 50)
    assert (found["conversation_precision"], found["conversation_recall"]) == (50, 50)


@pytest.mark.parametrize("seed", range(5))
def test_cluster_scores_match_the_plain_ones(seed):
    rng, table = np.random.default_rng(seed), from_records([log(*[None] * 40)] * 2)
    sides = [to_records(linked(table, np.minimum(rng.integers(4, size=80), np.arange(80) % 40))) for _ in range(2)]
    true, ours = ([100 * n + turn["thread"] for n, each in enumerate(side) for turn in each["turns"]] for side in sides)
    shared, information = metrics.cluster.contingency_matrix(true, ours), metrics.mutual_info_score
    plain = {
        "ari": metrics.adjusted_rand_score(true, ours),
        "ami": metrics.adjusted_mutual_info_score(true, ours, average_method="max"),
        "one_minus_vi": 1
        - (information(true, true) + information(ours, ours) - 2 * information(true, ours)) / np.log(80),
        "one_to_one": shared[linear_sum_assignment(shared, maximize=True)].sum() / 80,
    }
    assert {name: scores(*sides)[name] / 100 for name in plain} == pytest.approx(plain, abs=1e-4)


def test_an_ensemble_averages_probabilities_or_counts_votes():
    members = [torch.tensor([each]).log() + n for n, each in enumerate([[0.99, 0.01], [0.4, 0.6], [0.41, 0.59]])]
    assert blend(members, by_vote=False).softmax(1)[0].tolist() == pytest.approx([0.6, 0.4], abs=1e-5)
    assert blend(members, by_vote=True).softmax(1)[0].tolist() == pytest.approx([1 / 3, 2 / 3], abs=1e-3)
    assert blend([torch.tensor([[1.0]]), torch.tensor([[4.0]])], by_vote=False).item() == pytest.approx(2.5)


def test_only_a_turn_that_misses_all_its_parents_is_a_wrong_choice(encoder):
    gold = from_records([log([0], [0]), log([0], None, [0, 1], [1, 2])])
    predicted = with_turn_fields(linked(gold, np.array([0, 1, 0, 0, 1, 3])), confidence=pa.array(np.ones(6)))
    wrong = untrained(encoder).choices(gold, predicted)
    assert [each.tolist() for each in (wrong.dialogue, wrong.turn, wrong.gold, wrong.predicted)] == [[1], [3], [1], [0]]
