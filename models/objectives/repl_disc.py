"""ReplDisc: has one turn been replaced? (DialogueBERT, section 2.3)"""

import numpy as np

from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.objectives.draft import NONE, Draft
from dialoguebert.models.objectives.objective import Discrimination
from dialoguebert.models.tokenized import ROLE_IDS


class ReplacedTurn(Discrimination):
    """Puts a turn of the same role, from the next dialogue in the batch, in the place of one in view.

    `<Q> it leaks <A> sorry to hear` → `<Q> it leaks <A> it ships on Monday`
    """

    def column(self, draft: Draft) -> Ints:
        return draft.pick(draft.present)[0]

    def arrange(self, draft: Draft) -> None:
        texts, column = draft.dialogues.turn_hashes, self.column(draft)
        old, reply = draft.context[draft.rows, column], draft.replies[:, -1]
        groups = draft.dialogues.turn_dialogues * len(ROLE_IDS) + draft.dialogues.roles
        order = np.argsort(groups, kind="stable")
        low, end = (np.searchsorted(groups[order], groups[old] + len(ROLE_IDS), side) for side in ("left", "right"))
        new = order.take(draft.between(low, end), mode="clip")

        reach = draft.tokens_from()[draft.rows, column] - draft.sizes[old] + draft.sizes[new]
        possible = (
            draft.has_several_turns
            & (low < end)
            & (texts[new] != texts[old])
            & ((reply == NONE) | (texts[new] != texts[reply]))
            & (reach < draft.packer.max_tokens)  # it must stay in view when older turns make room for it
        )
        rows = self.assign(draft, possible, column)
        draft.replace(rows, column[rows], new[rows])
