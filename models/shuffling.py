"""Randomness that keeps no state between steps: what a step reads and rolls is a function of its number alone."""

import numpy as np

from dialoguebert.data_contracts.ragged import Floats, Hashes, Ints, owners, places, scramble


def shuffled(indexes: Ints, size: int, key: Ints | int) -> Ints:
    """Where a random permutation of `range(size)`, one for each key, sends these indexes.

    It is a Feistel network over the next power of four, applied again to the values that land out of range.
    """
    half = np.uint64(max(1, -(-(size - 1).bit_length() // 2)))
    low = (np.uint64(1) << half) - np.uint64(1)
    keys = scramble(np.broadcast_to(key, indexes.shape).astype(np.uint64) + np.uint64(1))
    values, outside = indexes.astype(np.uint64), np.arange(len(indexes))
    while len(outside):
        left, right = values[outside] >> half, values[outside] & low
        for turn in np.arange(4, dtype=np.uint64):
            left, right = right, left ^ (scramble(scramble(right + (turn << half)) + keys[outside]) & low)
        values[outside] = (left << half) | right
        outside = outside[values[outside] >= size]
    return values.astype(np.int64)


def epoch_batch(number: int, batch_size: int, size: int, seed: int) -> Ints:
    """A batch of an endless stream that visits each of `size` items once an epoch, in a new order each time."""
    epochs, indexes = np.divmod(number * batch_size + np.arange(batch_size), size)
    return shuffled(indexes, size, epochs + (seed % 2**31 << 32))


class Dice:
    """Uniform numbers for some rows of a batch. A row rolls the same ones whichever rows are with it."""

    def __init__(self, entropy: tuple[int, ...], rows: Ints) -> None:
        self.keys = rows.astype(np.uint64) + np.random.SeedSequence(entropy).generate_state(1, np.uint64)

    def roll(self) -> Floats:
        """One for each row."""
        return fractions(self.advance())

    def roll_each(self, offsets: Ints) -> Floats:
        """One for each item, where the rows hold lists of items."""
        return fractions(self.advance()[owners(offsets)] + places(offsets).astype(np.uint64))

    def advance(self) -> Hashes:
        self.keys = scramble(self.keys + np.uint64(0x9E3779B97F4A7C15))
        return self.keys


def fractions(keys: Hashes) -> Floats:
    return (scramble(keys) >> np.uint64(11)) * 2.0**-53
