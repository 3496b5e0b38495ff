"""NSP: next sentence prediction (Devlin et al., 2019), as the DSTC8 system adapts BERT to a domain with it."""

import numpy as np

from dialoguebert.data_contracts.ragged import Ints
from dialoguebert.models.objectives.draft import Cut, Draft
from dialoguebert.models.objectives.repl_disc import ReplacedTurn


class NextSentence(ReplacedTurn):
    """Does the last turn really follow the others? A question with its answer is a dialogue of two turns.

    `<Q> it leaks <A> sorry to hear` → yes; `<Q> it leaks <A> it ships on Monday` → no
    """

    def cut(self, *, causal: bool) -> Cut:
        return Cut.ANYWHERE

    def column(self, draft: Draft) -> Ints:
        return np.full(len(draft.rows), -1)
