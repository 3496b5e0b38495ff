import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import from_records
from dialoguebert.demo.chats import generate_chats
from dialoguebert.models.calibration import Calibration, calibration_error
from dialoguebert.models.evaluation import evaluate_predictions
from dialoguebert.models.kinds.kind import kind_named
from dialoguebert.models.kinds.turn_labels import TurnLabels
from dialoguebert.models.metrics import Decisions


def decisions(gold, predicted, dialogues):
    arrays = (np.array(each) for each in (dialogues, range(len(gold)), gold, predicted, np.ones(len(gold))))
    return Decisions(max(dialogues) + 1, TurnLabels.metrics, list("abcd"), *arrays)


def fitted(name, encoder, train, folder):
    kind = kind_named(name)(encoder, 64, kind_named(name).settings_for(train, FinetuneConfig()))
    kind.save_baselines(train, folder)
    return kind


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3), st.integers(1, 3)), min_size=1, max_size=30))
def test_weighted_scores_are_scikit_learns(rows):
    gold, predicted, weights = zip(*rows, strict=True)
    shares = decisions(gold, predicted, range(len(rows))).shares(np.array(weights, float))
    options = {"sample_weight": weights, "labels": sorted(set(gold)), "zero_division": 0}
    assert shares["accuracy"] == pytest.approx(metrics.accuracy_score(gold, predicted, sample_weight=weights))
    for average in ("macro", "weighted"):
        assert shares[f"{average}_f1"] == pytest.approx(metrics.f1_score(gold, predicted, average=average, **options))


def test_intervals_are_as_wide_as_the_dialogues_are_few():
    predicted = [0] * 200 + [1] * 200
    alone, in_tens = (decisions([0] * 400, predicted, np.arange(400) // size).intervals() for size in (1, 10))
    assert alone["accuracy"] == pytest.approx((45.1, 54.9), abs=1)  # 50 ± 1.96 standard errors
    assert in_tens["accuracy"] == pytest.approx((34.5, 65.5), abs=3)
    assert decisions([0] * 20, [0] * 20, range(20)).intervals()["accuracy"] == (83.16, 100)  # the exact binomial's


def test_calibration_mends_overconfidence_on_new_data_and_keeps_the_order():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.3, 0.99, 8000)
    claimed, right = truth**4 / (truth**4 + (1 - truth) ** 4), rng.random(8000) < truth
    mended = Calibration.fit(claimed[:2000], right[:2000])(claimed[2000:])
    assert calibration_error(mended, right[2000:]) < 0.03 < 0.1 < calibration_error(claimed[2000:], right[2000:])
    assert (np.diff(mended[np.argsort(claimed[2000:])]) >= 0).all()


def test_a_few_right_answers_do_not_make_a_model_certain():
    assert Calibration.fit(np.full(3, 0.6), np.ones(3, bool))(np.array([0.6])) < 0.85


@pytest.mark.parametrize("name", ["intent", "emotion", "entities"])
def test_tf_idf_learns_and_the_majority_does_not(name, encoder, chats, tmp_path):
    test = from_records(generate_chats(50, seed=9, labelled=True))
    evaluation = evaluate_predictions(fitted(name, encoder, chats, tmp_path), test, test, tmp_path)
    majority, tf_idf = (next(iter(scores.values())) for scores in evaluation.baselines.values())
    assert majority < 65 < 80 < tf_idf
    assert (set(evaluation.scores.values()), evaluation.confusions, evaluation.mistakes) == ({100}, [], [])


def test_an_unseen_label_counts_as_wrong_and_is_named_and_the_surest_mistakes_come_first(encoder, tmp_path):
    def table(intents, confidences=(None,) * 4):
        turns = [{"text": f"turn {n}", "intent": intents[n], "confidence": confidences[n]} for n in range(4)]
        return from_records([{"id": "one", "turns": turns[:1]}, {"id": "two", "turns": turns[1:]}])

    kind = fitted("intent", encoder, table("aabb"), tmp_path)
    found = evaluate_predictions(kind, table(["a", "new", None, "a"]), table("abbb", [1, 0.6, 1, 0.9]), tmp_path)
    assert (found.scores["accuracy"], found.unseen_labels) == (33.33, {"new": 1})
    assert [(each.id, each.turn, each.text, each.gold) for each in found.mistakes] == [
        ("two", 2, "turn 3", "a"),
        ("two", 0, "turn 1", "new"),
    ]
    assert [(each.label, each.support, each.precision, each.recall) for each in found.labels] == [
        ("a", 2, 100, 50),
        ("b", 0, 0, 0),
        ("new", 1, 0, 0),
    ]


def test_spans_match_only_exactly_and_overlapping_true_ones_all_count(encoder, tmp_path):
    def table(*spans):
        entities = [{"start": start, "end": end, "label": label, "confidence": 0.5} for start, end, label in spans]
        return from_records([{"turns": [{"text": "to New York at 8", "entities": entities}]}])

    gold = table((3, 11, "city"), (3, 11, "state"), (3, 6, "word"), (15, 16, "time"))
    predicted = table((3, 11, "state"), (12, 16, "time"))
    found = evaluate_predictions(fitted("entities", encoder, gold, tmp_path), gold, predicted, tmp_path)
    assert (found.scores["precision"], found.scores["recall"], found.scores["macro_f1"]) == (50, 25, 25)
    assert [(each.span, each.gold, each.predicted) for each in found.mistakes] == [("at 8", None, "time")]
