"""What a task kind supplies: its examples, head, loss, decoding and metrics."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Flags, Ints
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds import KINDS
from dialoguebert.models.metrics import Comparison
from dialoguebert.models.packing import Windows
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.training.program import Term, Work


@dataclass(frozen=True)
class Examples:
    tokens: Ints
    """What each example costs."""
    batch: Callable[[Ints, np.random.Generator], Work]
    """Some of the examples, ready for the kind's `forward`."""


@dataclass(frozen=True)
class Negatives:
    pool: pa.Array
    """Texts to draw wrong answers from."""
    per_step: int


class Kind(nn.Module, ABC):
    batch_tokens: ClassVar[int] = 1024
    """The default size of a training batch."""
    usual_epochs: ClassVar[float] = 4
    """The default for a set of about 10,000 turns."""
    causal = True

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__()
        self.encoder, self.packer, self.settings = encoder, encoder.packer(max_tokens), settings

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

    def prime(self, train: pa.Table) -> None:
        """Sets the head's first weights from the data."""

    def notes(self, train: pa.Table) -> dict[str, Any]:
        """What a user should know of how the training data was used."""
        return {}

    def save_baselines(self, train: pa.Table, folder: Path) -> None:
        """Fits simple models, for every evaluation to compare with."""

    def baselines(self, dialogues: pa.Table, folder: Path) -> dict[str, pa.Table]:
        """Their predictions, by name."""
        return {}

    def questions(self, dialogues: pa.Table) -> pa.Table:
        """Labelled dialogues in the form that is predicted and scored."""
        return dialogues

    def calibrate(self, dev: pa.Table) -> pa.Table:
        """Tunes `settings` on dev, and returns its predictions under them."""
        return self.predict(dev)

    def abstain(self, share: float) -> None:
        """From now on, gives no answer to what is as unfamiliar as this share of dev."""
        raise UserError("Only an `intent` model can abstain.")

    def turn_vectors(self, dialogues: Tokenized, windows: Windows, wanted: Flags) -> Iterator[tuple[Ints, Tensor]]:
        """Batches of the wanted turns and their vectors, each in view of the earlier turns of its window."""
        for which in self.encoder.inference_batches(windows.tokens):
            packed, turns, answered = self.packer.pack_windows(dialogues, windows[which])
            slots = np.flatnonzero(answered & wanted[turns])
            with torch.no_grad():
                vectors = self.encoder.pool(self.encoder(packed), packed.slot_offsets, slots)
            yield turns[slots], vectors


def kind_named(name: str) -> type[Kind]:
    if name not in KINDS:
        raise UserError(f"This release has no task kind `{name}`. Upgrade dialoguebert.")
    kind: type[Kind] = pkgutil.resolve_name(KINDS[name].location)
    return kind
