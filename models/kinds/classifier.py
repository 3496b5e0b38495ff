"""What the kinds share that give a class to each *item*: a turn, or a token."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flags, flatten
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints
from dialoguebert.models.adversarial import clean_and_nudged
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.kind import Examples, Kind
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.packing import Packed, Windows, batches_by_tokens
from dialoguebert.models.tensors import on_device
from dialoguebert.models.tokenized import Pieces, Tokenized
from dialoguebert.models.training.program import Term, classification_term

if TYPE_CHECKING:
    from dialoguebert.models.baselines import Features

CHARACTERS_AT_ONCE = 1_000_000
"""Bounds the logits that a prediction holds."""


@dataclass(frozen=True)
class Items:
    packed: Packed
    slots: Ints
    classes: Ints  # of the items in those slots

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return len(self.packed.sequence_slots) - 1


class Classifier[Text: Tokenized](Kind):
    field: ClassVar[str]
    usual_nudge: ClassVar[float] = 0.0
    """The default of `adversarial`."""

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.labels = pa.array(settings["labels"], pa.string())
        self.causal = not (settings["look_ahead"] or settings["prefixes"])

    @abstractmethod
    def read(self, dialogues: pa.Table) -> Text: ...

    @abstractmethod
    def pieces(self, text: Text) -> Pieces: ...

    @abstractmethod
    def items(self, pieces: Pieces, which: Ints) -> Ints:
        """The items that these pieces speak for, in order."""

    @abstractmethod
    def logits(self, packed: Packed, slots: Ints, nudge: Tensor | None = None) -> Tensor:  # [items, classes]
        """`nudge` is added to the embeddings."""

    @abstractmethod
    def classes(self, dialogues: pa.Table, text: Text) -> Ints:
        """Each item's true class, or `NOTHING`."""

    @abstractmethod
    def decode(self, dialogues: pa.Table, text: Text, logits: Tensor) -> pa.Table:
        """Fills in the labels that the logits of all items call for."""

    @abstractmethod
    def tune(self, dev: pa.Table, predicted: pa.Table, logits: Tensor) -> None:
        """Fits the calibration to predictions that were made without one."""

    @abstractmethod
    def features(self, text: Text) -> Features:
        """Of each item, for the baselines."""

    @property
    @abstractmethod
    def class_count(self) -> int: ...

    @property
    def class_weights(self) -> Floats | None:
        return None

    @classmethod
    def shared_settings(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        turns, _ = flatten(train["turns"])
        roles = turns.field("role").filter(turns.field(cls.field).is_valid()).fill_null("customer")
        reading = config.model_dump(include={"look_ahead", "prefixes"})
        nudge = cls.usual_nudge if config.adversarial is None else config.adversarial
        return {"roles": sorted(roles.unique().to_pylist()), **reading, "adversarial": nudge, "calibration": {}}

    def answers_for(self, dialogues: pa.Table) -> Flags:
        """The turns of the roles that had labels in training, and those with no role."""
        roles = flatten(dialogues["turns"])[0].field("role")
        return flags(pc.is_in(roles, pa.array([*self.settings["roles"], None])))

    def windows(self, pieces: Pieces, wanted: Flags) -> Windows:
        if self.settings["prefixes"]:
            return self.packer.recent(pieces, np.flatnonzero(wanted) + 1)
        return self.packer.cover(pieces, wanted, look_ahead=self.settings["look_ahead"])

    def pack(self, pieces: Pieces, windows: Windows, wanted: Flags) -> tuple[Packed, Ints, Ints]:
        """The pack, the slots that it answers for, and their items."""
        packed, contents, answered = self.packer.pack_windows(pieces, windows, causal=self.causal)
        slots = np.flatnonzero(answered & wanted[contents])
        return packed, slots, self.items(pieces, contents[slots])

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        text = self.read(dialogues)
        pieces, classes = self.pieces(text), self.classes(dialogues, text)
        wanted = self.labelled(dialogues)[pieces.turns]
        windows = self.windows(pieces, wanted)

        def batch(which: Ints, rng: np.random.Generator) -> Items:
            packed, slots, items = self.pack(pieces, windows[which], wanted)
            return Items(packed, slots, classes[items])

        return Examples(windows.tokens, batch)

    def labelled(self, dialogues: pa.Table) -> Flags:
        """The turns that there is something to learn from."""
        return flags(flatten(dialogues["turns"])[0].field(self.field).is_valid())

    def forward(self, batch: Items) -> dict[str, Term]:
        def term(nudge: Tensor | None = None) -> Term:
            return classification_term(self.logits(batch.packed, batch.slots, nudge), batch.classes, self.class_weights)

        if self.training and (share := self.settings["adversarial"]):
            return {self.field: clean_and_nudged(term, self.encoder, batch.packed, share)}
        return {self.field: term()}

    def predict(self, dialogues: pa.Table) -> pa.Table:
        parts = ((part, self.read(part)) for part in in_parts(dialogues))
        return pa.concat_tables(self.decode(part, text, self.all_logits(part, text)) for part, text in parts)

    def calibrate(self, dev: pa.Table) -> pa.Table:
        text = self.read(dev)
        logits = self.all_logits(dev, text)
        self.tune(dev, self.decode(dev, text, logits), logits)
        return self.decode(dev, text, logits)

    @torch.no_grad()
    def all_logits(self, dialogues: pa.Table, text: Text) -> Tensor:  # [items, classes]
        return self.together(lambda member: member.own_logits(dialogues, text))

    def own_logits(self, dialogues: pa.Table, text: Text) -> Tensor:
        """An item that lies in several pieces gets their mean."""
        pieces = self.pieces(text)
        wanted = self.answers_for(dialogues)[pieces.turns]
        windows = self.windows(pieces, wanted)
        shares = np.bincount(self.items(pieces, np.arange(len(wanted))))
        sums: Tensor = self.encoder.roles.weight.new_zeros(len(shares), self.class_count)
        for which in self.encoder.inference_batches(windows.tokens):
            packed, slots, items = self.pack(pieces, windows[which], wanted)
            sums.index_add_(0, on_device(items, sums), self.logits(packed, slots).float())
        return sums.cpu() / torch.from_numpy(shares)[:, None]

    def save_baselines(self, train: pa.Table, folder: Path) -> None:
        from dialoguebert.models.baselines import Baselines  # scikit-learn is slow to import

        text = self.read(train)
        Baselines.fit(self.features(text), self.classes(train, text)).save(folder)

    def baselines(self, dialogues: pa.Table, folder: Path) -> dict[str, pa.Table]:
        from dialoguebert.models.baselines import Baselines

        baselines = Baselines.load(folder)
        found: dict[str, list[pa.Table]] = {}
        for part in in_parts(dialogues):
            text = self.read(part)
            for name, classes in baselines.predict(self.features(text)).items():
                certain = torch.nn.functional.one_hot(torch.from_numpy(classes), self.class_count) * 100.0
                found.setdefault(name, []).append(self.decode(part, text, certain))
        return {name: pa.concat_tables(parts) for name, parts in found.items()}


def in_parts(dialogues: pa.Table) -> Iterator[pa.Table]:
    turns, offsets = flatten(dialogues["turns"])
    sizes = np.add.reduceat(pc.binary_length(turns.field("text")).to_numpy().astype(np.int64) + 1, offsets[:-1])
    return (dialogues.slice(run[0], len(run)) for run in batches_by_tokens(sizes, CHARACTERS_AT_ONCE))
