"""MSM: pick the masked turn from candidates (Jiao et al., 2019), which DialogueBERT's table 3 compares with MUM."""

import numpy as np
from torch import Tensor

from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.objectives.draft import NONE, Draft
from dialoguebert.models.objectives.objective import Encoded, Selection


class MaskedSelection(Selection):
    """Hides one turn behind a single mask, since a mask for each token would tell its length.

    `<Q> it leaks <A> [MASK] <Q> thanks` → `<A> sorry to hear`, and not `<A> it ships on Monday`
    """

    def arrange(self, draft: Draft) -> None:
        column, found = draft.pick(draft.hideable)
        draft.blanks[draft.rows, column] |= found
        draft.reserved |= draft.blanks
        draft.targets[self.name] = column
        draft.companions[self.name] = np.where(found, draft.context[draft.rows, column], NONE)[:, None]

    def queries(self, encoded: Encoded, dialogues: Ints, places: Ints) -> Tensor:
        return encoded.turns(dialogues, encoded.batch.draft.targets[self.name][dialogues])
