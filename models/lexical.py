"""Turns as bags of their tokens, where a rare token counts for more."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from dialoguebert.data_contracts.ragged import Ints, owners
from dialoguebert.models.tokenized import Tokenized

if TYPE_CHECKING:
    from scipy import sparse


def rarities(text: Tokenized, vocabulary: int) -> NDArray[np.float32]:
    """Each token's inverse document frequency over turns, from 0 to 1."""
    pairs = np.unique(owners(text.turn_offsets) * vocabulary + text.tokens)
    turns = len(text.roles) + 2
    return np.asarray(1 - np.log1p(np.bincount(pairs % vocabulary, minlength=vocabulary)) / np.log(turns), np.float32)


def bags(tokens: NDArray[np.int32], offsets: Ints, rarity: NDArray[np.float32]) -> "sparse.csr_array":
    """Rows of unit length, so that their products are TF-IDF cosines."""
    from scipy import sparse  # slow to import, and most kinds predict without it

    counts = sparse.csr_array((np.ones(len(tokens)), (owners(offsets), tokens)), (len(offsets) - 1, len(rarity)))
    counts.data = np.log1p(counts.data) * rarity[counts.indices]
    counts.data /= np.sqrt(np.bincount(owners(counts.indptr), counts.data**2))[owners(counts.indptr)]
    return counts.astype(np.float32)
