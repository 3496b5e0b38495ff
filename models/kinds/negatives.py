"""Wrong replies: a pool with each text's look-alikes, and fresh draws from it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Floats, Ints, offsets_of, owners, ranges, scramble
from dialoguebert.models.tokenized import Tokenized

ROUNDS = 8
NEAR_COPY = 0.5
"""Texts with so large a share of their words in common may well mean the same."""


@dataclass(frozen=True)
class Negatives:
    pool: pa.Table
    """Of `with_look_alikes`."""
    per_step: int
    hard_share: float


def with_look_alikes(texts: pa.Array) -> pa.Table:
    """Each text, and the rows of some that share its words and are no near-copies. MinHash finds them fast."""
    spaced = pc.replace_substring_regex(pc.utf8_lower(texts), r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}])", r" \1 ")
    words, offsets = flatten(pc.split_pattern_regex(pc.binary_join_element_wise(spaced, "", " "), r"[^\pL\pN]+"))
    coded = words.dictionary_encode()
    size = len(coded.dictionary)
    keys = np.unique((owners(offsets) * size + coded.indices.to_numpy())[pc.binary_length(words).to_numpy() > 0])
    offsets = np.searchsorted(keys, size * np.arange(len(texts) + 1))
    worded = np.flatnonzero(np.diff(offsets))

    def overlap(one: Ints, other: Ints) -> Floats:
        counts = np.diff(offsets)
        pair = np.repeat(np.arange(len(one)), counts[one])
        shared = np.isin(other[pair] * size + keys[ranges(offsets[one], counts[one])] % size, keys)
        return np.asarray(2 * np.bincount(pair, shared, len(one)) / (counts[one] + counts[other]))

    found = [np.empty(0, np.int64)]
    for number in range(ROUNDS if len(worded) > 1 else 0):
        hashes = (scramble((keys % size + size * (2 * number + n) + 1).astype(np.uint64)) for n in range(2))
        order = worded[np.lexsort([np.minimum.reduceat(each, offsets[worded]) for each in hashes])]
        alike = overlap(order[:-1], order[1:])
        one, other = (side[(alike > 0) & (alike < NEAR_COPY)] for side in (order[:-1], order[1:]))
        found += [one * len(texts) + other, other * len(texts) + one]
    rows, others = np.divmod(np.unique(np.concatenate(found)), max(1, len(texts)))
    alikes = pa.ListArray.from_arrays(offsets_of(np.bincount(rows, minlength=len(texts))), others.astype(np.int32))
    return pa.table({"text": texts, "look_alikes": alikes})


class ReplyBank:
    """Right replies and the pool, tokenized. A reply is an index, which is the same for texts with the same tokens."""

    def __init__(self, right: pa.Array, negatives: Negatives | None, tokenize: Callable[[pa.Array], Tokenized]) -> None:
        pool = negatives.pool if negatives else with_look_alikes(right.unique())
        self.text = tokenize(pa.concat_arrays([pool["text"].combine_chunks(), right]))
        _, firsts, copies = np.unique(self.text.turn_hashes, return_index=True, return_inverse=True)
        pooled, self.right = np.split(firsts[copies], [len(pool)])
        self.pool, self.hard_share = np.unique(firsts[copies]), negatives.hard_share if negatives else 0.0
        alikes, offsets = flatten(pool["look_alikes"])
        self.alikes, self.offsets = pooled[alikes.to_numpy()], np.pad(offsets, (0, len(right)), "edge")

    def wrong(self, right: Ints, rng: np.random.Generator) -> Ints:
        """One for each right reply, and never that reply, unless there is no other."""
        steps = rng.integers(1, max(2, len(self.pool)), len(right))
        drawn = self.pool[(np.searchsorted(self.pool, right) + steps) % len(self.pool)]
        counts = self.offsets[right + 1] - self.offsets[right]
        hard = np.flatnonzero((rng.random(len(right)) < self.hard_share) & (counts > 0))
        alikes = self.alikes[self.offsets[right[hard]] + rng.integers(counts[hard])]
        drawn[hard] = np.where(alikes == right[hard], drawn[hard], alikes)
        return drawn
