"""MUM: masked utterance modelling (DialogueBERT, section 2.3)."""

import numpy as np

from dialoguebert.models.objectives.draft import NONE, Batch, Draft
from dialoguebert.models.objectives.objective import TokenObjective


class MaskedUtterance(TokenObjective):
    """Hides every token of one turn, to be restored from the other turns.

    `<Q> it leaks <A> sorry to hear` → `<Q> it leaks <A> [MASK] [MASK] [MASK]`
    """

    def arrange(self, draft: Draft) -> None:
        column, found = draft.pick(draft.present & ~draft.reserved)
        draft.targets[self.name] = np.where(found & draft.has_several_turns, column, NONE)

    def mask(self, batch: Batch) -> None:
        batch.hide_turns(self.name, batch.draft.targets[self.name])
