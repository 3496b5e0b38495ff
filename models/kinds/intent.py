"""Intent: a label for each turn, or `out_of_scope` for a turn that is far from every label's prototype."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor

from dialoguebert.data_contracts.dialogue import flags, flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Floats
from dialoguebert.models.kinds.turn_labels import TurnLabels
from dialoguebert.models.metrics import Decisions
from dialoguebert.models.tokenized import Tokenized

OUT_OF_SCOPE = "out_of_scope"
SHARES = np.linspace(0, 0.5, 101)
"""Of dev, at which the familiarity is saved."""


class Intent(TurnLabels):
    field = "intent"
    least_familiarity: float | None = None

    def familiarity(self, logits: Tensor) -> Floats:
        """Closeness to the nearest prototype. A probability only compares labels, and can be high far from them all."""
        return (logits - self.log_counts(logits)).max(dim=1).values.double().numpy()

    def tune(self, dev: pa.Table, predicted: pa.Table, logits: Tensor) -> None:
        super().tune(dev, predicted, logits)
        in_scope = self.labelled(dev) & self.answers_for(dev) & ~flags(pc.equal(intents(dev), OUT_OF_SCOPE))
        if in_scope.any():
            self.settings["familiarity"] = np.quantile(self.familiarity(logits)[in_scope], SHARES).round(4).tolist()

    def abstain(self, share: float) -> None:
        if not 0 <= share <= SHARES[-1]:
            raise UserError(f"`abstain` is a share from 0 to {SHARES[-1]}, such as 0.02.")
        if "familiarity" not in self.settings:
            raise UserError("This model cannot abstain, since its dev data had no labels. Train it with some.")
        self.least_familiarity = float(np.interp(share, SHARES, self.settings["familiarity"]))

    def decode(self, dialogues: pa.Table, text: Tokenized, logits: Tensor) -> pa.Table:
        predicted = super().decode(dialogues, text, logits)
        if self.least_familiarity is None:
            return predicted
        strange = self.answers_for(dialogues) & (self.familiarity(logits) < self.least_familiarity)
        confidence = pc.if_else(strange, None, flatten(predicted["turns"])[0].field("confidence"))
        intent = pc.if_else(strange, OUT_OF_SCOPE, intents(predicted))
        return with_turn_fields(predicted, intent=intent, confidence=confidence)

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Decisions | None:
        """To a model that abstains, a label that it never learned is out of scope."""
        if self.least_familiarity is not None:
            unknown = flags(intents(gold).is_valid()) & ~self.labelled(gold)
            gold = with_turn_fields(gold, intent=pc.if_else(unknown, OUT_OF_SCOPE, intents(gold)))
        decisions = super().compare(gold, predicted)
        if decisions and flags(pc.equal(intents(gold), OUT_OF_SCOPE)).any():
            return replace(decisions, out_of_scope=decisions.labels.index(OUT_OF_SCOPE))
        return decisions


def intents(dialogues: pa.Table) -> pa.Array:
    return flatten(dialogues["turns"])[0].field("intent")
