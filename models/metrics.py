"""Predictions beside the truth, and the scores that follow. Dialogues have weights, which is all a bootstrap needs."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from dialoguebert.data_contracts.evaluation import Scores
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, owners

RESAMPLES = 500
NOTHING = -1


@dataclass(frozen=True)
class Comparison(ABC):
    dialogue_count: int

    @abstractmethod
    def shares(self, weights: Floats) -> dict[str, float]:
        """Each metric from 0 to 1, the headline one first, with each dialogue counted `weights` times."""

    def scores(self) -> Scores:
        return {name: percentage(share) for name, share in self.shares(np.ones(self.dialogue_count)).items()}

    def intervals(self) -> dict[str, tuple[float, float]]:
        """At 95%. Whole dialogues are resampled, because the turns of one are right or wrong together."""
        rng, count = np.random.default_rng(0), self.dialogue_count
        draws = (np.bincount(rng.integers(count, size=count), minlength=count) for _ in range(RESAMPLES))
        resampled = [self.shares(weights.astype(np.float64)) for weights in draws]
        edges = {name: np.quantile([each[name] for each in resampled], [0.025, 0.975]) for name in resampled[0]}
        # Resampling cannot draw what it never saw: so few dialogues may all be right by luck, or all wrong.
        sure = 0.025 ** (1 / count)
        return {
            name: (percentage(min(low, sure)), percentage(max(high, 1 - sure))) for name, (low, high) in edges.items()
        }


@dataclass(frozen=True)
class Decisions(Comparison):
    """A row for each place that has a true label, a predicted one or both. Labels are indexes, or `NOTHING`."""

    metrics: tuple[str, ...]
    labels: list[str]
    dialogue: Ints
    turn: Ints  # over all dialogues
    gold: Ints
    predicted: Ints
    confidence: Floats  # 0 where there is none
    spans: Ints | None = None  # [rows, 2], where a place is part of a turn
    out_of_scope: int | None = None
    background: int | None = None
    """A label that says "nothing here", and so takes no part in precision, recall and micro F1."""

    @property
    def right(self) -> Flags:
        return np.equal(self.gold, self.predicted)

    def counts(self, weights: Floats) -> Floats:  # [3, labels]
        """How often each label is rightly predicted, is true, and is predicted."""
        own, size = weights[self.dialogue], len(self.labels) + 1
        columns = ((self.gold, own * self.right), (self.gold, own), (self.predicted, own))
        return np.stack([np.bincount(labels - NOTHING, counted, size)[1:] for labels, counted in columns])

    def shares(self, weights: Floats) -> dict[str, float]:
        """Macro F1 averages over the labels that are true somewhere."""
        hits, true, predicted = self.counts(weights)
        f1, counted = ratio(2 * hits, true + predicted), np.arange(len(hits)) != self.background
        found, wanted, given = (each[counted].sum() for each in (hits, true, predicted))
        flawless = np.bincount(self.dialogue[~self.right], minlength=self.dialogue_count) == 0
        shares = {
            "accuracy": ratio(hits.sum(), true.sum()),
            "recall": ratio(found, wanted),
            "precision": ratio(found, given),
            "micro_f1": ratio(2 * found, wanted + given),
            "macro_f1": ratio(f1.sum(), np.count_nonzero(true)),
            "weighted_f1": ratio((f1 * true).sum(), true.sum()),
            "dialogue_accuracy": ratio((weights * flawless).sum(), weights.sum()),
        }
        chosen = {name: float(shares[name]) for name in self.metrics}
        if (out := self.out_of_scope) is not None:
            chosen["in_scope_accuracy"] = float(ratio(hits.sum() - hits[out], true.sum() - true[out]))
            chosen["out_of_scope_recall"] = float(ratio(hits[out], true[out]))
        return chosen


@dataclass(frozen=True)
class Rankings(Comparison):
    """One question a dialogue. Ranks are over those that have an answer, and accuracy is over all."""

    ranks: Floats  # infinite where no candidate is right
    right: Flags

    @classmethod
    def of(cls, scores: Floats, offsets: Ints, gold: Ints, predicted: Ints) -> Rankings:
        """Ties count against. "None of these" is `NOTHING`."""
        question = owners(offsets)
        right_score = scores[offsets[:-1] + np.maximum(gold, 0)]
        ranks = np.bincount(question, scores >= right_score[question])
        return cls(len(gold), np.where(gold == NOTHING, np.inf, ranks), gold == predicted)

    def shares(self, weights: Floats) -> dict[str, float]:
        answerable = (weights * np.isfinite(self.ranks)).sum()
        earned: dict[str, Any] = {**{f"recall_at_{k}": self.ranks <= k for k in (1, 5, 10)}, "mrr": 1 / self.ranks}
        shares = {name: float(ratio((weights * each).sum(), answerable)) for name, each in earned.items()}
        shares["dstc8"] = (shares["recall_at_10"] + shares["mrr"]) / 2
        return shares | {"accuracy": float(np.average(self.right, weights=weights))}


def ratio(part: Floats | float, whole: Floats | float | np.integer) -> Floats:
    """Of counts; 0 where there is no whole."""
    return np.asarray(part / np.maximum(whole, 1))


def percentage(share: float | np.floating) -> float:
    return round(100 * float(share), 2)


@dataclass(frozen=True)
class Choices:
    """Each picks one of a dialogue's turns or candidates, by its index there, or `NOTHING`."""

    among: Literal["turns", "candidates"]
    dialogue: Ints
    turn: Ints
    """The one that it is made for, within its dialogue."""
    gold: Ints
    predicted: Ints
    confidence: Floats
