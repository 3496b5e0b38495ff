"""Outcome: whether each turn accepts or rejects what was offered, and so whether and where a dialogue was solved."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flags, flatten, with_column
from dialoguebert.data_contracts.ragged import Floats, places
from dialoguebert.models.kinds.turn_labels import TurnLabels
from dialoguebert.models.metrics import Decisions
from dialoguebert.models.tokenized import Tokenized

ACCEPT, UNDECIDED = "accept", "none"


class Outcome(TurnLabels):
    field = "outcome"
    window_tokens = 80  # a decision answers the last few turns, and short windows make for more steps
    usual_epochs = 6
    usual_nudge = 0.5
    metrics = ("dialogue_accuracy", "micro_f1", "precision", "recall", "accuracy", "macro_f1")

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        return super().settings_for(train, config) | {"balance": 0.0, "decision_weight": config.decision_weight}

    @property
    def class_weights(self) -> Floats:
        weight = self.settings["decision_weight"]
        return np.array([1.0 if each == UNDECIDED else weight for each in self.settings["labels"]])

    def decode(self, dialogues: pa.Table, text: Tokenized, logits: Tensor) -> pa.Table:
        return with_solution(super().decode(dialogues, text, logits))

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Decisions | None:
        decisions = super().compare(gold, predicted)
        if decisions and UNDECIDED in decisions.labels:
            return replace(decisions, background=decisions.labels.index(UNDECIDED))
        return decisions


def with_solution(dialogues: pa.Table) -> pa.Table:
    """A dialogue is solved where its last decision is to accept."""
    turns, offsets = flatten(dialogues["turns"])
    accepts, decides = pc.equal(turns.field("outcome"), ACCEPT), pc.not_equal(turns.field("outcome"), UNDECIDED)
    last = np.maximum.reduceat(np.where(flags(decides), places(offsets), 0), offsets[:-1])
    solved = flags(accepts)[offsets[:-1] + last]
    return with_column(with_column(dialogues, "solved", pa.array(solved)), "solved_at", pa.array(last, mask=~solved))
