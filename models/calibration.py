"""What is tuned on dev once the weights are fixed: confidences, the weight of each cue, and when to give no answer."""

from typing import NamedTuple, Self

import numpy as np

from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, owners

BINS = 10
NEAR_CERTAIN = 1e-7
PRIOR_WEIGHT = 1.0
"""How firmly a small dev set is held to leaving the probabilities as they are."""
CHOICE_PRIOR = 10.0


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


def choice_weights(evidence: Floats, offsets: Ints, answers: Ints) -> Floats:  # evidence: [options, sorts]
    """The weights under which a softmax over each question's options best finds its answer, which is -1 for none.

    With few questions they stay near the first sort of evidence alone.
    """
    from scipy.optimize import minimize

    asked, question, first = answers >= 0, owners(offsets), np.eye(evidence.shape[1])[0]
    right = offsets[:-1][asked] + answers[asked]
    spread = np.where(first, 1, evidence.std(axis=0).clip(1e-6))  # so that one prior suits every sort
    scaled = evidence / spread

    def loss(weights: Floats) -> tuple[float, Floats]:
        scores, drift = scaled @ weights, weights - first
        log_chances = scores - np.logaddexp.reduceat(scores, offsets[:-1])[question]
        slope = (np.exp(log_chances) * asked[question]) @ scaled - scaled[right].sum(axis=0)
        return CHOICE_PRIOR * drift @ drift - log_chances[right].sum(), 2 * CHOICE_PRIOR * drift + slope

    bounds = [(0.05, None)] + [(None, None)] * (len(first) - 1)
    return np.asarray(minimize(loss, first, jac=True, bounds=bounds).x / spread)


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
