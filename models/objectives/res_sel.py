"""ResSel: response selection (DialogueBERT, section 2.3), which is TOD-BERT's response contrastive loss."""

import numpy as np
from torch import Tensor

from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.objectives.draft import NONE, Cut, Draft
from dialoguebert.models.objectives.objective import Encoded, Selection
from dialoguebert.models.tensors import rows

MOST_REPLIES = 12


class ResponseSelection(Selection):
    """Picks the turn that comes next, which is encoded on its own.

    `<Q> it leaks` → `<A> sorry to hear`, and not `<A> it ships on Monday`

    Where a turn cannot see later ones, each turn of a context picks its own reply in the same pass. A dialogue's other
    turns are then among the wrong answers, so its topic is not enough to go by.
    """

    def cut(self, *, causal: bool) -> Cut:
        return Cut.WHEN_FULL if causal else Cut.BEFORE_A_REPLY

    def arrange(self, draft: Draft) -> None:
        if not draft.causal:
            draft.companions[self.name] = draft.replies[:, -1:]
            return
        own_turns = np.where(draft.dialogues.turn_dialogues[draft.context] == draft.rows[:, None], draft.context, NONE)
        # Not a turn that a corruption brought here, nor one that a swap lets see the future.
        sound = (draft.context == draft.original) & (np.maximum.accumulate(own_turns, axis=1) == draft.original)
        replies = np.pad(np.where(sound, draft.replies, NONE), [(0, 0), (MOST_REPLIES, 0)], constant_values=NONE)
        draft.companions[self.name] = replies[:, -MOST_REPLIES:]

    def queries(self, encoded: Encoded, dialogues: Ints, places: Ints) -> Tensor:
        if encoded.batch.draft.causal:
            return encoded.turns(dialogues, places - MOST_REPLIES)
        return rows(encoded.contexts, dialogues)
