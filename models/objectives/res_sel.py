"""ResSel: response selection (DialogueBERT, section 2.3), which is TOD-BERT's response contrastive loss."""

from dialoguebert.models.objectives.draft import Draft
from dialoguebert.models.objectives.objective import Selection


class ResponseSelection(Selection):
    """Encodes the turn after each context on its own, and picks it from the batch's by cosine similarity.

    `<Q> it leaks` → `<A> sorry to hear`, and not `<A> it ships on Monday`
    """

    needs_reply = True

    def arrange(self, draft: Draft) -> None:
        draft.companions[self.name] = draft.reply
