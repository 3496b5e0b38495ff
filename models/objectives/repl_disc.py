"""ReplDisc: has one turn been replaced? (DialogueBERT, section 2.3)"""

import numpy as np

from dialoguebert.models.objectives.draft import NONE, Draft
from dialoguebert.models.objectives.objective import Discrimination


class ReplacedTurn(Discrimination):
    """Puts a turn of the same role, from another dialogue in the batch, in the place of one in view.

    `<Q> it leaks <A> sorry to hear` → `<Q> it leaks <A> it ships on Monday`
    """

    def arrange(self, draft: Draft) -> None:
        roles, texts = draft.dialogues.roles, draft.dialogues.turn_hashes
        column, _ = draft.pick(draft.present)
        old = draft.context[draft.rows, column]
        by_role = np.argsort(roles, kind="stable")
        low, high = (np.searchsorted(roles[by_role], roles[old], side) for side in ("left", "right"))
        new = by_role[draft.rng.integers(low, high)]

        reach = draft.tokens_from()[draft.rows, column] - draft.sizes[old] + draft.sizes[new]
        possible = (
            draft.has_several_turns
            & (draft.dialogues.turn_dialogues[new] != draft.rows)
            & (texts[new] != texts[old])
            & ((draft.reply == NONE) | (texts[new] != texts[draft.reply]))
            & (reach < draft.packer.max_tokens)  # it must stay in view when older turns make room for it
        )
        # In clean dialogues too, or what other objectives hide would tell the two apart.
        draft.reserved[draft.rows, column] |= possible & np.isin(draft.fate, ["clean", self.name])
        rows = self.assign(draft, possible)
        draft.context[rows, column[rows]] = new[rows]
