"""What an objective is, and the three shapes of loss that they share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.ragged import Flags, Ints
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.objectives.draft import NONE, Batch, Cut, Draft
from dialoguebert.models.objectives.vocabulary import VocabularyHead
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenizer import DialogueTokenizer
from dialoguebert.models.training.program import Term, classification_term
from dialoguebert.models.training.ranks import sum_over_ranks

SIMILARITY_SCALE = 20.0


@dataclass(frozen=True)
class Encoded:
    """A batch after the encoder."""

    batch: Batch
    hidden: Tensor  # [tokens, hidden]
    encoder: DialogueEncoder
    vocabulary: VocabularyHead

    @cached_property
    def contexts(self) -> Tensor:  # [dialogues, hidden]
        return self.sequences(self.batch.contexts)

    @cached_property
    def token_embeddings(self) -> Tensor:  # [known tokens, hidden]
        return rows(self.encoder.backbone.get_input_embeddings().weight, self.vocabulary.known)

    def sequences(self, which: Ints) -> Tensor:
        return self.encoder.pool_sequences(self.hidden, self.batch.packed, which)

    def turns(self, dialogues: Ints, columns: Ints) -> Tensor:
        return self.encoder.pool(self.hidden, self.batch.packed.slot_offsets, self.batch.slots[dialogues, columns])


class Objective(nn.Module, ABC):
    """Edits whole turns in `arrange`, then tokens in `mask`, and scores the encoder's output in `forward`."""

    corrupts: ClassVar[bool] = False
    """Whether it changes the turns of the dialogues whose fate names it."""

    def __init__(self, name: str, width: int, tokenizer: DialogueTokenizer) -> None:
        super().__init__()
        self.name, self.tokenizer = name, tokenizer

    def cut(self, *, causal: bool) -> Cut:
        return Cut.WHEN_FULL

    def arrange(self, draft: Draft) -> None: ...

    def mask(self, batch: Batch) -> None: ...

    @abstractmethod
    def forward(self, encoded: Encoded) -> Term: ...


class TokenObjective(Objective):
    """Restores hidden tokens. The vocabulary head runs on those positions only."""

    def forward(self, encoded: Encoded) -> Term:
        positions, classes = encoded.vocabulary.classes_of(encoded.batch.token_targets[self.name])
        logits = encoded.vocabulary(rows(encoded.hidden, positions), encoded.token_embeddings)
        return classification_term(logits, classes)


class Discrimination(Objective):
    """Tells its own corruption from clean dialogues, by logistic regression on the pooled context."""

    corrupts = True

    def __init__(self, name: str, width: int, tokenizer: DialogueTokenizer) -> None:
        super().__init__(name, width, tokenizer)
        self.classifier = nn.Linear(width, 2)

    def assign(self, draft: Draft, possible: Flags, *columns: Ints) -> Ints:
        """Sets the targets, reserves the columns that would change, and returns the rows to corrupt.

        A clean dialogue counts only if it could have been corrupted, and has its columns reserved too. Or else its
        shape, or what other objectives hide, would give the label away.
        """
        corrupted, clean = possible & (draft.fate == self.name), possible & (draft.fate == "clean")
        draft.targets[self.name] = np.where(corrupted, 1, np.where(clean, 0, NONE))
        for column in columns:
            draft.reserved[draft.rows, column] |= corrupted | clean
        return np.flatnonzero(corrupted)

    def forward(self, encoded: Encoded) -> Term:
        targets = encoded.batch.draft.targets[self.name]
        scored = np.flatnonzero(targets != NONE)
        return classification_term(self.classifier(rows(encoded.contexts, scored)), targets[scored])


class Selection(Objective):
    """Picks each of its companions from those of all ranks, by cosine similarity to a vector of the context."""

    @abstractmethod
    def queries(self, encoded: Encoded, dialogues: Ints, places: Ints) -> Tensor:
        """The vector that is to find the companion in each of these places."""

    def forward(self, encoded: Encoded) -> Term:
        draft = encoded.batch.draft
        turns = draft.companions[self.name]
        dialogues, places = np.nonzero(turns != NONE)
        queries = F.normalize(self.queries(encoded, dialogues, places).float(), dim=1)
        answers = F.normalize(encoded.sequences(encoded.batch.companions[self.name][dialogues, places]).float(), dim=1)

        # Every place of the whole batch has a seat, filled or not, so ranks need not wait to hear each other's counts.
        seats = draft.share.rows[dialogues] * turns.shape[1] + places
        own_texts = np.zeros(draft.share.batch_size * turns.shape[1], np.int64)
        own_texts[seats] = draft.dialogues.turn_hashes[turns[dialogues, places]].view(np.int64) | 1
        texts, own = sum_over_ranks(on_device(own_texts, answers)), on_device(seats, answers)
        options = sum_over_ranks(answers.new_zeros(len(texts), answers.shape[1]).index_copy(0, own, answers))
        # Neither an empty seat nor a copy of the right turn is a wrong answer.
        unfair = ((texts == 0) | (texts == texts[own, None])).scatter(1, own[:, None], False)
        return classification_term((SIMILARITY_SCALE * queries @ options.T).masked_fill(unfair, -1e4), seats)
