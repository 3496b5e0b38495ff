"""ResSel: response selection (DialogueBERT, section 2.3), which is TOD-BERT's response contrastive loss."""

import numpy as np
from torch.nn import functional as F  # noqa: N812

from dialoguebert.models.objectives.draft import NONE, Draft
from dialoguebert.models.objectives.objective import Encoded, Objective
from dialoguebert.models.tensors import on_device
from dialoguebert.models.training.program import Term, classification_term
from dialoguebert.models.training.ranks import sum_over_ranks

SCALE = 20.0


class ResponseSelection(Objective):
    """Encodes the turn after each context on its own, and picks it from those of all ranks by cosine similarity.

    `<Q> it leaks` → `<A> sorry to hear`, and not `<A> it ships on Monday`
    """

    needs_reply = True

    def arrange(self, draft: Draft) -> None:
        draft.companions[self.name] = draft.reply

    def forward(self, encoded: Encoded) -> Term:
        draft = encoded.share.batch.draft
        turns = draft.companions[self.name]
        everyone, own = np.flatnonzero(turns != NONE), encoded.share.own(turns != NONE)
        targets = np.searchsorted(everyone, own)
        mine = F.normalize(encoded.vectors(self.name, own).float(), dim=1)
        options = mine.new_zeros(len(everyone), mine.shape[1]).index_copy(0, on_device(targets, mine), mine)
        logits = SCALE * F.normalize(encoded.vectors("context", own), dim=1) @ sum_over_ranks(options).T
        # A copy of the right turn is not a wrong answer.
        texts = draft.dialogues.turn_hashes[turns]
        copies = (texts[own, None] == texts[everyone]) & (own[:, None] != everyone)
        return classification_term(logits.masked_fill(on_device(copies, logits), -1e4), targets, len(everyone))
