"""TurnDisc: have two turns been swapped? (DialogueBERT, section 2.3)"""

import numpy as np

from dialoguebert.models.objectives.draft import Draft
from dialoguebert.models.objectives.objective import Discrimination


class SwappedTurns(Discrimination):
    """Swaps two different turns of one role, since a swap across roles shows in the roles alone.

    `<Q> hi <A> hello <Q> bye` → `<Q> bye <A> hello <Q> hi`
    """

    def arrange(self, draft: Draft) -> None:
        roles, texts = draft.dialogues.roles[draft.context], draft.dialogues.turn_hashes[draft.context]
        one, _ = draft.pick(draft.present)
        same_role = roles == roles[draft.rows, one, None]
        other, possible = draft.pick(draft.present & same_role & (texts != texts[draft.rows, one, None]))
        rows = self.assign(draft, possible, one, other)
        pair = np.stack([one[rows], other[rows]])
        draft.context[rows, pair] = draft.context[rows, pair[::-1]]
