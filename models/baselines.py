"""Simple classifiers, fitted and saved beside a model to show whether it earns its cost.

Features are hashed, so the saved file holds no text.
"""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize
from sklearn.svm import LinearSVC

from dialoguebert.data_contracts.ragged import Ints, owners, places, scramble
from dialoguebert.models.folders import BASELINES
from dialoguebert.models.tokenized import Tokenized

BUCKETS = 2**20
MOST_ITEMS, MOST_WEIGHTS = 100_000, 8_000_000
CONTEXT_TURNS, CONTEXT_DECAY, CONTEXT_WEIGHT = 12, 0.8, 0.7

Features = list[tuple[sparse.csr_array, float]]
"""Blocks of counts, each [items, BUCKETS], with their weights."""


def hashed(rows: Ints, row_count: int, salt: int, *parts: Ints) -> sparse.csr_array:
    """Counts each combination of the parts' values in its row."""
    keys = np.full(len(rows), salt, np.uint64)
    for part in parts:
        keys = scramble(scramble(keys + np.uint64(1)) + part.astype(np.uint64))
    cells = (rows.astype(np.int32), (keys % BUCKETS).astype(np.int32))
    return sparse.csr_array((np.ones(len(rows), np.float32), cells), (row_count, BUCKETS))


def neighbours(dialogues: Tokenized, distance: int) -> Ints:
    """For each token, the one so many places later in its turn, or -1."""
    place = places(dialogues.turn_offsets) + distance
    inside = (place >= 0) & (place < np.repeat(dialogues.turn_lengths, dialogues.turn_lengths))
    return np.where(inside, np.roll(dialogues.tokens, -distance), -1)


def earlier_words(dialogues: Tokenized, reach: int) -> sparse.csr_array:
    """For each turn, the tokens of the turns before it, which count less the further back they lie."""
    place, count = places(dialogues.dialogue_offsets), len(dialogues.roles)
    lags = range(1, min(reach, count - 1) + 1)
    if not lags:
        return sparse.csr_array((count, BUCKETS), dtype=np.float32)
    diagonals = [CONTEXT_DECAY**lag * (place[lag:] >= lag) for lag in lags]
    mixing = sparse.diags_array(diagonals, offsets=[-lag for lag in lags], format="csr", dtype=np.float32)
    return mixing @ hashed(owners(dialogues.turn_offsets), count, 0, dialogues.tokens.astype(np.int64))


def turn_features(dialogues: Tokenized) -> Features:
    rows, count, own = owners(dialogues.turn_offsets), len(dialogues.roles), neighbours(dialogues, 0)
    words, pairs = hashed(rows, count, 1, own), hashed(rows, count, 2, own, neighbours(dialogues, 1))
    return [(words, 1.0), (pairs, 0.7), (earlier_words(dialogues, CONTEXT_TURNS), CONTEXT_WEIGHT)]


def token_features(dialogues: Tokenized) -> Features:
    """A token, the two on each side, and the turn before."""
    rows = np.arange(len(dialogues.tokens))
    groups = [(-2,), (-1,), (0,), (1,), (2,), (-2, -1), (-1, 0), (0, 1)]
    blocks = [hashed(rows, len(rows), n, *(neighbours(dialogues, d) for d in each)) for n, each in enumerate(groups, 1)]
    follows = places(dialogues.dialogue_offsets) > 0
    question = np.where(follows, np.roll(dialogues.turn_hashes, 1), 0).astype(np.int64)
    blocks.append(hashed(rows, len(rows), 0, question[owners(dialogues.turn_offsets)]))
    return [(block, 1.0 if each == (0,) else 0.5) for block, each in zip(blocks, [*groups, ()], strict=True)]


@dataclass(frozen=True)
class Baselines:
    """The commonest class, and a linear SVM on TF-IDF."""

    commonest: Ints  # [1]
    buckets: Ints  # the features in use
    idf: NDArray[np.float32]
    classes: Ints
    weights: NDArray[np.float16]  # [features + 1, classes], with the bias last

    @classmethod
    def fit(cls, features: Features, classes: Ints) -> Self:
        """Items of class -1 have no label."""
        rows = np.random.default_rng(0).permutation(np.flatnonzero(classes >= 0))[:MOST_ITEMS]
        features, classes = [(block[rows], weight) for block, weight in features], classes[rows]
        frequency = sum(np.bincount(block.indices, minlength=BUCKETS) for block, _ in features) + np.zeros(BUCKETS)
        present, counts = np.unique(classes, return_counts=True)
        kept = min(MOST_WEIGHTS // len(present), int(np.count_nonzero(frequency)) or 1)
        buckets = np.sort(np.argsort(-frequency, kind="stable")[:kept])
        idf = (1 + np.log((1 + len(rows)) / (1 + frequency[buckets]))).astype(np.float32)
        weights = np.zeros((kept + 1, len(present)))
        if len(present) > 1:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                svm = LinearSVC(dual=True, tol=0.1, max_iter=30, random_state=0)
                svm.fit(tf_idf(features, buckets, idf), classes)
            fitted = np.vstack([svm.coef_.T, svm.intercept_])
            weights[:, -fitted.shape[1] :] = fitted  # two classes get one column, which speaks for the second
        return cls(present[[counts.argmax()]], buckets, idf, present, weights.astype(np.float16))

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls(**load_file(folder / BASELINES))

    def save(self, folder: Path) -> None:
        (folder / BASELINES).write_bytes(save(vars(self)))

    def predict(self, features: Features) -> dict[str, Ints]:
        """Each baseline's class for each item."""
        weights = self.weights.astype(np.float32)
        scores = tf_idf(features, self.buckets, self.idf) @ weights[:-1] + weights[-1]
        return {"majority": self.commonest.repeat(len(scores)), "tf-idf": self.classes[scores.argmax(axis=1)]}


def tf_idf(features: Features, buckets: Ints, idf: NDArray[np.float32]) -> sparse.csr_array:
    scaled = [weight * normalize(block[:, buckets].log1p() @ sparse.diags_array(idf)) for block, weight in features]
    return sum(scaled[1:], scaled[0])
