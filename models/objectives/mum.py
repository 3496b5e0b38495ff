"""MUM: masked utterance modelling (DialogueBERT, section 2.3)."""

import numpy as np

from dialoguebert.models.objectives.draft import NONE, Batch, Draft
from dialoguebert.models.objectives.objective import TokenObjective


class MaskedUtterance(TokenObjective):
    """Hides every token of one turn, to be restored from the other turns.

    `<Q> it leaks <A> sorry to hear` → `<Q> it leaks <A> [MASK] [MASK] [MASK]`
    """

    def arrange(self, draft: Draft) -> None:
        column, found = draft.pick(draft.hideable)
        draft.targets[self.name] = np.where(found, column, NONE)

    def mask(self, batch: Batch) -> None:
        hidden = batch.text_of(np.arange(batch.slots.shape[1]) == batch.draft.targets[self.name][:, None])
        batch.token_targets[self.name] = np.where(hidden, batch.packed.input_ids, NONE)
        batch.packed.input_ids[hidden] = self.tokenizer.markers.mask
