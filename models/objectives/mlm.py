"""MLM: masked language modelling (Devlin et al., 2019), on whole words."""

import numpy as np

from dialoguebert.models.objectives.draft import NONE, Batch
from dialoguebert.models.objectives.objective import TokenObjective

SHARE = 0.15


class MaskedLanguage(TokenObjective):
    """Chooses 15% of the words. Of those, 80% are masked, 10% become random tokens and 10% stay.

    `<Q> my ket tle leaks` → `<Q> my [MASK] [MASK] leaks`
    """

    def mask(self, batch: Batch) -> None:
        ids, is_text, ordinary = batch.packed.input_ids, batch.packed.is_text, self.tokenizer.ordinary_ids
        starts = self.tokenizer.word_starts(ids) | ~np.roll(is_text, 1)
        luck = batch.roll()[starts][np.cumsum(starts) - 1] / SHARE  # below 1 for a chosen word
        chosen = batch.free_text() & (luck < 1)
        batch.token_targets[self.name] = np.where(chosen, ids, NONE)
        ids[chosen & (luck < 0.8)] = self.tokenizer.markers.mask
        randomised = chosen & (luck >= 0.9)
        ids[randomised] = ordinary[(batch.roll()[randomised] * len(ordinary)).astype(np.int64)]
