"""What is tuned on dev once the weights are fixed: confidences, and when to give no answer."""

from typing import NamedTuple, Self

import numpy as np

from dialoguebert.data_contracts.ragged import Flags, Floats

BINS = 10
NEAR_CERTAIN = 1e-7
PRIOR_WEIGHT = 1.0
"""How firmly a small dev set is held to leaving the probabilities as they are."""


class Calibration(NamedTuple):
    """Platt scaling, from a model's probability to how often such a prediction is right. It keeps their order."""

    slope: float = 1.0
    offset: float = 0.0

    @classmethod
    def fit(cls, probabilities: Floats, right: Flags) -> Self:
        from scipy.optimize import minimize  # slow to import, and prediction does not need it

        odds = log_odds(probabilities)

        def loss(line: Floats) -> float:
            scaled = line[0] * odds + line[1]
            return float((np.logaddexp(0, scaled) - right * scaled).sum() + PRIOR_WEIGHT * ((line - cls()) ** 2).sum())

        return cls(*minimize(loss, cls(), bounds=[(0.05, None), (None, None)]).x.tolist())

    def __call__(self, probabilities: Floats) -> Floats:
        return np.asarray(np.exp(-np.logaddexp(0, -self.slope * log_odds(probabilities) - self.offset)))


def log_odds(probabilities: Floats) -> Floats:
    inside = np.clip(probabilities, NEAR_CERTAIN, 1 - NEAR_CERTAIN)
    return np.asarray(np.log(inside) - np.log1p(-inside))


def calibration_error(confidence: Floats, right: Flags) -> float:
    """The mean gap between confidence and accuracy, over bins of equal width."""
    bins = np.minimum(confidence * BINS, BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def best_threshold(tops: Floats, right: Flags, unanswerable: Flags) -> float | None:
    """The top score below which "none of these" gives the best accuracy, or None if it never helps."""
    order = np.argsort(tops, kind="stable")
    ranked = np.append(tops[order], tops.max() + 1)
    gains = np.cumsum(unanswerable[order].astype(np.int64) - right[order])
    gains[ranked[:-1] == ranked[1:]] = 0  # no threshold can part equal scores
    cut = gains.argmax()
    return float(ranked[cut : cut + 2].mean()) if gains[cut] > 0 else None
