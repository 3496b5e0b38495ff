"""Scores, as percentages."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from dialoguebert.data_contracts.ragged import Flags, Ints, owners


def percentages(shares: Mapping[str, float | np.floating]) -> dict[str, float]:
    return {name: round(100 * float(share), 2) for name, share in shares.items()}


def classification_scores(
    gold: Sequence[str], predicted: Sequence[str], dialogues: Ints, dialogue_count: int
) -> dict[str, float]:
    """`dialogues` gives each label's dialogue. Macro F1 averages over the labels that are in `gold`."""
    from sklearn.metrics import f1_score  # slow to import, and prediction does not need it

    right = np.array(gold) == np.array(predicted)
    labels = sorted(set(gold))
    return percentages(
        {
            "accuracy": right.mean(),
            "macro_f1": f1_score(gold, predicted, average="macro", labels=labels, zero_division=0),
            "weighted_f1": f1_score(gold, predicted, average="weighted", zero_division=0),
            "dialogue_accuracy": 1 - len(np.unique(dialogues[~right])) / dialogue_count,
        }
    )


def ranking_scores(scores: NDArray[np.float64], offsets: Ints, gold: Ints, predicted: Ints) -> dict[str, float]:
    """Ranks are over the questions that have an answer (`gold` ≥ 0), and ties count against. Accuracy is over all."""
    question = owners(offsets)
    right_score = scores[offsets[:-1] + np.maximum(gold, 0)]
    ranks = np.bincount(question, scores >= right_score[question])[gold >= 0]
    recalls = {f"recall_at_{k}": (ranks <= k).mean() for k in (1, 5, 10)}
    return percentages({**recalls, "mrr": (1 / ranks).mean(), "accuracy": (gold == predicted).mean()})


def best_threshold(tops: NDArray[np.float64], right: Flags, unanswerable: Flags) -> float | None:
    """The top score below which "none of these" gives the best accuracy, or None if it never helps."""
    order = np.argsort(tops, kind="stable")
    ranked = np.append(tops[order], tops.max() + 1)
    gains = np.cumsum(unanswerable[order].astype(np.int64) - right[order])
    gains[ranked[:-1] == ranked[1:]] = 0  # no threshold can part equal scores
    cut = gains.argmax()
    return float(ranked[cut : cut + 2].mean()) if gains[cut] > 0 else None
