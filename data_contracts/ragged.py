"""Index arithmetic for lists of lists, stored as flat values and offsets: item `i` is `offsets[i]:offsets[i + 1]`."""

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Hashes = NDArray[np.uint64]


def offsets_of(lengths: Ints | Flags) -> Ints:
    """[2, 1] → [0, 2, 3]"""
    return np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])


def owners(offsets: Ints) -> Ints:
    """The list that each value is in: [0, 2, 3] → [0, 0, 1]"""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def ranges(starts: Ints, lengths: Ints) -> Ints:
    """Ranges, end to end: [5, 1], [2, 1] → [5, 6, 1]"""
    offsets = offsets_of(lengths)
    return np.repeat(starts - offsets[:-1], lengths) + np.arange(offsets[-1])


def places(offsets: Ints) -> Ints:
    """Each value's index within its list: [0, 2, 3] → [0, 1, 0]"""
    return ranges(np.zeros_like(offsets[1:]), np.diff(offsets))


def scramble(values: Hashes) -> Hashes:
    """SplitMix64's finaliser: a fixed one-to-one map that makes near integers look unrelated."""
    values = (values ^ (values >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    values = (values ^ (values >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return values ^ (values >> np.uint64(31))


def prefix_hashes(values: Hashes, offsets: Ints) -> Hashes:
    """For each value, a hash of its list up to and including it."""
    terms = scramble(values + scramble(places(offsets).astype(np.uint64) + np.uint64(1)))
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(terms, dtype=np.uint64)])
    return np.asarray(running[1:] - np.repeat(running[offsets[:-1]], np.diff(offsets)))


def list_hashes(values: Hashes, offsets: Ints) -> Hashes:
    """A hash of each list; 0 for an empty one."""
    hashes = np.zeros(len(offsets) - 1, np.uint64)
    filled = np.diff(offsets) > 0
    hashes[filled] = prefix_hashes(values, offsets)[offsets[1:][filled] - 1]
    return hashes
