"""One label for a turn, in view of the turns before it. All turns of a window are labelled in one pass."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import nn

from dialoguebert.data_contracts.dialogue import flags, flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints, owners
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.kind import Examples, Kind, Negatives
from dialoguebert.models.metrics import classification_scores
from dialoguebert.models.packing import Packed
from dialoguebert.models.training.program import Term, classification_term


@dataclass(frozen=True)
class LabelledTurns:
    packed: Packed
    slots: Ints
    labels: Ints

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return len(self.packed.sequence_slots) - 1


class TurnLabels(Kind):
    field: ClassVar[str]

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.labels = pa.array(settings["labels"], pa.string())
        self.classifier = nn.Linear(encoder.width, len(self.labels))
        nn.init.zeros_(self.classifier.weight)  # so that a random head does not disturb a pretrained encoder

    @classmethod
    def settings_for(cls, train: pa.Table) -> dict[str, Any]:
        turns, _ = flatten(train["turns"])
        labelled = turns.filter(turns.field(cls.field).is_valid())
        labels = sorted(labelled.field(cls.field).unique().to_pylist())
        if len(labels) < 2:
            raise UserError(
                f"The training data has {len(labels)} distinct `{cls.field}` labels, and needs at least two. "
                f"If they go by another name, set `read.columns.{cls.field}`."
            )
        return {"labels": labels, "roles": sorted(labelled.field("role").fill_null("customer").unique().to_pylist())}

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        tokenized = self.encoder.tokenizer.tokenize(dialogues)
        labels = pc.index_in(flatten(dialogues["turns"])[0].field(self.field), self.labels).fill_null(-1).to_numpy()
        windows = self.packer.cover(tokenized, labels >= 0)

        def batch(which: Ints, rng: np.random.Generator) -> LabelledTurns:
            packed, turns, answered = self.packer.pack_windows(tokenized, windows[which])
            slots = np.flatnonzero(answered & (labels[turns] >= 0))
            return LabelledTurns(packed, slots, labels[turns[slots]].astype(np.int64))

        return Examples(windows.tokens, batch)

    def forward(self, batch: LabelledTurns) -> dict[str, Term]:
        vectors = self.encoder.pool(self.encoder(batch.packed), batch.packed.slot_offsets, batch.slots)
        return {self.field: classification_term(self.classifier(vectors), batch.labels)}

    @torch.no_grad()
    def predict(self, dialogues: pa.Table) -> pa.Table:
        """Labels the turns of the roles that had labels in training, and those with no role."""
        tokenized = self.encoder.tokenizer.tokenize(dialogues)
        roles = pa.array([*self.settings["roles"], None])
        wanted = flags(pc.is_in(flatten(dialogues["turns"])[0].field("role"), roles))
        choice, confidence = np.zeros(len(wanted), np.int64), np.zeros(len(wanted))
        for turns, vectors in self.turn_vectors(tokenized, self.packer.cover(tokenized, wanted), wanted):
            best = self.classifier(vectors).softmax(dim=1).max(dim=1)
            choice[turns], confidence[turns] = best.indices.cpu().numpy(), best.values.cpu().numpy()
        return with_turn_fields(
            dialogues,
            "turns",
            **{self.field: self.labels.take(pa.array(choice, mask=~wanted))},
            confidence=pa.array(confidence.round(4), mask=~wanted),
        )

    def score(self, gold: pa.Table, predicted: pa.Table) -> dict[str, float]:
        turns, offsets = flatten(gold["turns"])
        truth, guess = turns.field(self.field), flatten(predicted["turns"])[0].field(self.field)
        labelled = truth.is_valid()
        if not labelled.true_count:
            return {}
        right, given = (labels.filter(labelled).fill_null("").to_pylist() for labels in (truth, guess))
        return classification_scores(right, given, owners(offsets)[flags(labelled)], len(gold))


class Intent(TurnLabels):
    field = "intent"
