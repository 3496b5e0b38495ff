"""Many texts as one run of characters, which can be cut and edited anywhere in constant time a place."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialoguebert.data_contracts.ragged import Ints, offsets_of, ranges

SLICES_AT_ONCE = 2048
"""Each byte needs an index of eight."""


class Joined:
    """Places count code points from the start of the first text."""

    def __init__(self, texts: pa.Array) -> None:
        texts = texts.cast(pa.large_string())
        _, offsets, data = texts.buffers()
        bounds = np.frombuffer(offsets, np.int64)[texts.offset :][: len(texts) + 1]
        self.bytes = np.frombuffer(data or b"", np.uint8)[bounds[0] : bounds[-1]]
        self.byte_offsets = bounds - bounds[0]
        self.offsets = offsets_of(pc.utf8_length(texts).to_numpy())
        extra_bytes = np.flatnonzero((self.bytes & 0xC0) == 0x80)  # those that continue a character
        self.extra_places = extra_bytes - np.arange(len(extra_bytes))

    def to_bytes(self, places: Ints) -> Ints:
        return places + np.searchsorted(self.extra_places, places, "right")

    def slices(self, starts: Ints, ends: Ints) -> pa.Array:
        first, last = self.to_bytes(starts), self.to_bytes(ends)
        cuts = np.concatenate([[0], np.column_stack([first, last]).ravel()])
        if (np.diff(cuts) >= 0).all():  # in order and apart, they are every other piece: several times faster
            return strings(cuts, self.bytes).take(np.arange(1, len(cuts) - 1, 2))
        lengths = last - first
        blocks = [slice(n, n + SLICES_AT_ONCE) for n in range(0, len(first), SLICES_AT_ONCE)]
        return strings(offsets_of(lengths), np.concatenate([self.bytes[ranges(first[n], lengths[n])] for n in blocks]))

    def edited(self, texts: Ints, starts: Ints, ends: Ints, values: pa.Array) -> pa.Array:
        """All the texts, with sorted and disjoint spans replaced. `texts` says which one each span is in."""
        count = len(starts)
        cuts = np.concatenate([[0], self.to_bytes(np.column_stack([starts, ends]).ravel()), [len(self.bytes)]])
        order = np.arange(2 * count + 1)  # kept pieces are even, replaced ones odd
        order[1::2] = 2 * count + 1 + np.arange(count)
        values = values.cast(pa.large_string())
        pieces = pa.concat_arrays([strings(cuts, self.bytes), values]).take(order)
        growth = offsets_of(pc.binary_length(values).to_numpy() - np.diff(cuts)[1::2])
        moved = self.byte_offsets + growth[np.searchsorted(texts, np.arange(len(self.byte_offsets)))]
        return strings(moved, np.frombuffer(pieces.buffers()[2] or b"", np.uint8))


def strings(offsets: Ints, data: np.ndarray[tuple[int, ...], np.dtype[np.uint8]]) -> pa.Array:
    return pa.LargeStringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets), pa.py_buffer(data))
