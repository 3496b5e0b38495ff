"""What an objective is, and the two shapes of loss that they share."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from torch import Tensor, nn

from dialoguebert.data_contracts.ragged import Flags, Ints
from dialoguebert.models.objectives.draft import NONE, Batch, Draft, Share
from dialoguebert.models.tensors import rows
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.program import Term, classification_term


@dataclass(frozen=True)
class Encoded:
    """One rank's share of a batch, after the encoder."""

    share: Share
    hidden: Tensor  # [tokens, hidden]
    pooled: Tensor  # [sequences, hidden]
    vocabulary: Callable[[Tensor], Tensor]
    """The head that turns token vectors into logits."""

    def vectors(self, sequence: str, dialogues: Ints) -> Tensor:
        """The pooled context, or a companion, of some of this share's dialogues."""
        return rows(self.pooled, self.share.batch.sequences[sequence][dialogues] - self.share.first_sequence)


class Objective(nn.Module, ABC):
    """Edits whole turns in `arrange`, then tokens in `mask`, and scores the encoder's output in `forward`."""

    corrupts: ClassVar[bool] = False
    """Whether it changes the turns of the dialogues whose fate names it."""
    needs_reply: ClassVar[bool] = False
    """Whether contexts must end before their dialogue does."""

    def __init__(self, name: str, width: int, tokenizer: DialogueTokenizer) -> None:
        super().__init__()
        self.name, self.tokenizer = name, tokenizer

    def arrange(self, draft: Draft) -> None: ...

    def mask(self, batch: Batch) -> None: ...

    @abstractmethod
    def forward(self, encoded: Encoded) -> Term: ...


class TokenObjective(Objective):
    """Restores hidden tokens. The vocabulary head runs on those positions only."""

    def forward(self, encoded: Encoded) -> Term:
        everyone = encoded.share.batch.token_targets[self.name]
        targets = everyone[encoded.share.tokens]
        positions = np.flatnonzero(targets != NONE)
        logits = encoded.vocabulary(rows(encoded.hidden, positions))
        return classification_term(logits, targets[positions], int(np.count_nonzero(everyone != NONE)))


class Discrimination(Objective):
    """Tells its own corruption from clean dialogues, by logistic regression on the pooled context."""

    corrupts = True

    def __init__(self, name: str, width: int, tokenizer: DialogueTokenizer) -> None:
        super().__init__(name, width, tokenizer)
        self.classifier = nn.Linear(width, 2)

    def assign(self, draft: Draft, possible: Flags) -> Ints:
        """Sets the targets, and returns the rows to corrupt.

        A clean dialogue counts only if it could have been corrupted, or else its shape would give the label away.
        """
        corrupted = possible & (draft.fate == self.name)
        draft.targets[self.name] = np.where(corrupted, 1, np.where(possible & (draft.fate == "clean"), 0, NONE))
        return np.flatnonzero(corrupted)

    def forward(self, encoded: Encoded) -> Term:
        targets = encoded.share.batch.draft.targets[self.name]
        own = encoded.share.own(targets != NONE)
        logits = self.classifier(encoded.vectors("context", own))
        return classification_term(logits, targets[own], int(np.count_nonzero(targets != NONE)))
