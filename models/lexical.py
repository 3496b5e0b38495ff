"""Turns as bags of their tokens, where a rare token counts for more."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from dialoguebert.data_contracts.ragged import Ints, owners


def rarities(tokens: NDArray[np.int32], offsets: Ints, vocabulary: int) -> NDArray[np.float32]:
    """Each token's inverse document frequency over turns, from 0 to 1."""
    pairs = np.unique(owners(offsets) * vocabulary + tokens)
    frequency = np.bincount(pairs % vocabulary, minlength=vocabulary)
    return np.asarray(1 - np.log1p(frequency) / np.log(len(offsets) + 1), np.float32)


def bags(tokens: NDArray[np.int32], offsets: Ints, rarity: NDArray[np.float32]) -> sparse.csr_array:
    """Rows of unit length, so that their products are TF-IDF cosines."""
    counts = sparse.csr_array((np.ones(len(tokens)), (owners(offsets), tokens)), (len(offsets) - 1, len(rarity)))
    counts.data = np.log1p(counts.data) * rarity[counts.indices]
    return unit_rows(counts).astype(np.float32)


def unit_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scales them in place."""
    rows = owners(matrix.indptr)
    matrix.data /= np.sqrt(np.bincount(rows, matrix.data**2))[rows]
    return matrix
