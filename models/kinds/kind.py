"""What a task kind supplies: its examples, head, loss, decoding and metrics."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import pyarrow as pa
from torch import Tensor, nn

from dialoguebert.data_contracts.config import FinetuneConfig, System
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Floats, Ints
from dialoguebert.models.calibration import Calibration
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.ensembles import blend
from dialoguebert.models.kinds import KINDS
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.metrics import Choices, Comparison
from dialoguebert.models.training.program import Term, Work


@dataclass(frozen=True)
class Examples:
    tokens: Ints
    """What each example costs."""
    batch: Callable[[Ints, np.random.Generator], Work]
    """Some of the examples, ready for the kind's `forward`."""


class Kind(nn.Module, ABC):
    batch_tokens: ClassVar[int] = 1024
    """The default size of a training batch."""
    window_tokens: ClassVar[int] = 256
    """The default of `max_tokens`."""
    usual_epochs: ClassVar[float] = 4
    """The default for a set of about 10,000 turns."""
    learning_rate: ClassVar[float | None] = None
    """The default, where it does not follow the encoder's width."""
    head_rate: ClassVar[float] = 10
    """How much faster than the backbone the other weights learn."""
    causal = True
    votes = False

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__()
        self.encoder, self.packer, self.settings = encoder, encoder.packer(max_tokens), settings
        self.peers: list[Self] = []

    @classmethod
    @abstractmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        """What must be known before the head is built, such as the labels. It is saved with the model, as JSON."""

    @abstractmethod
    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples: ...

    @abstractmethod
    def forward(self, batch: Any) -> dict[str, Term]: ...

    @abstractmethod
    def predict(self, dialogues: pa.Table) -> pa.Table:
        """The dialogues with this kind's labels filled in. The labels that they came with are never read."""

    @abstractmethod
    def compare(self, gold: pa.Table, predicted: pa.Table) -> Comparison | None:
        """None if nothing is labelled."""

    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        """Sets the head's first weights from the data."""

    def notes(self, train: pa.Table) -> dict[str, Any]:
        """What a user should know of how the training data was used."""
        return {}

    def save_baselines(self, train: pa.Table, folder: Path) -> None:
        """Fits simple models, for every evaluation to compare with."""

    def baselines(self, dialogues: pa.Table, folder: Path) -> dict[str, pa.Table]:
        """Their predictions, by name."""
        return {}

    def choices(self, gold: pa.Table, predicted: pa.Table) -> Choices | None:
        """For a kind that picks among texts and not labels, what it picked."""
        return None

    def questions(self, dialogues: pa.Table) -> pa.Table:
        """Labelled dialogues in the form that is predicted and scored."""
        return dialogues

    def calibrate(self, dev: pa.Table) -> pa.Table:
        """Tunes `settings` on dev, and returns its predictions under them."""
        return self.predict(dev)

    def abstain(self, share: float) -> None:
        """From now on, gives no answer to what is as unfamiliar as this share of dev."""
        raise UserError("Only an `intent` model can abstain.")

    def together(self, logits_of: Callable[[Self], Tensor]) -> Tensor:  # [items, classes]
        """This model's logits or, in an ensemble, those of all members as one."""
        if not self.peers:
            return logits_of(self)
        return blend([logits_of(member) for member in (self, *self.peers)], by_vote=self.votes)

    def confidence(self, probabilities: Floats, of: str) -> Floats:
        fitted = self.settings["calibration"].get(of)
        return Calibration(*fitted)(probabilities).round(4) if fitted else probabilities


def kind_named(name: str, system: System = "default") -> type[Kind]:
    if name not in KINDS:
        raise UserError(f"This release has no task kind `{name}`. Upgrade dialoguebert.")
    entry = KINDS[name]
    kind: type[Kind] = pkgutil.resolve_name(entry.dstc8 if system == "dstc8" and entry.dstc8 else entry.location)
    return kind
