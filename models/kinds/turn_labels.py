"""One label for a turn, in view of the turns before it."""

from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flags, flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Flags, Ints, owners, places
from dialoguebert.models.calibration import Calibration
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.classifier import Classifier
from dialoguebert.models.metrics import NOTHING, Decisions
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device
from dialoguebert.models.tokenized import Pieces, Tokenized

if TYPE_CHECKING:
    from dialoguebert.models.baselines import Features

SCALE = 20.0
PROTOTYPE_TURNS = 12


class TurnLabels(Classifier[Tokenized]):
    """A label's logit is the cosine between the turn's vector and that label's prototype."""

    metrics: ClassVar[tuple[str, ...]] = ("accuracy", "macro_f1", "weighted_f1", "dialogue_accuracy")

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.prototypes = nn.Parameter(torch.randn(len(self.labels), encoder.width) / encoder.width**0.5)
        self.centre = nn.Parameter(torch.zeros(encoder.width))

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        counted = flatten(train["turns"])[0].field(cls.field).drop_null().value_counts().sort(by="values")
        if len(counted) < 2:
            raise UserError(
                f"The training data needs at least two different `{cls.field}` labels, and has {len(counted)}. "
                f"If they go by another name, set `read.columns.{cls.field}`."
            )
        labels, counts = (counted.field(name).to_pylist() for name in ("values", "counts"))
        own = {"labels": labels, "counts": counts, "balance": config.balance}
        return cls.shared_settings(train, config) | own

    @property
    def class_count(self) -> int:
        return len(self.labels)

    def read(self, dialogues: pa.Table) -> Tokenized:
        return self.encoder.tokenizer.tokenize(dialogues)

    def pieces(self, text: Tokenized) -> Pieces:
        return text.in_pieces(self.packer.max_turn_tokens, self.packer.max_turn_tokens)

    def items(self, pieces: Pieces, which: Ints) -> Ints:
        return pieces.turns[which]

    def true_classes(self, dialogues: pa.Table) -> Ints:
        given = flatten(dialogues["turns"])[0].field(self.field)
        return np.asarray(pc.index_in(given, self.labels).fill_null(NOTHING), np.int64)

    def classes(self, dialogues: pa.Table, text: Tokenized) -> Ints:
        return self.true_classes(dialogues)

    def labelled(self, dialogues: pa.Table) -> Flags:
        return self.true_classes(dialogues) > NOTHING

    def features(self, text: Tokenized) -> Features:
        from dialoguebert.models.baselines import turn_features

        return turn_features(text)

    def vectors(self, packed: Packed, slots: Ints, nudge: Tensor | None = None) -> Tensor:
        return self.encoder.pool(self.encoder(packed, nudge), packed.slot_offsets, slots).float()

    def logits(self, packed: Packed, slots: Ints, nudge: Tensor | None = None) -> Tensor:
        vectors = self.vectors(packed, slots, nudge)
        with torch.autocast(vectors.device.type, enabled=False):  # bf16 is too coarse for a scaled cosine
            logits = SCALE * F.normalize(vectors - self.centre) @ F.normalize(self.prototypes).T
        return logits + self.log_counts(logits)

    def log_counts(self, like: Tensor) -> Tensor:
        return on_device(np.log(self.settings["counts"], dtype=np.float32), like)

    @torch.no_grad()
    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        """Each prototype starts as the mean of a few of its turns, so the first step already has a fair classifier."""
        classes = self.true_classes(train)
        rows = np.random.default_rng(0).permutation(np.flatnonzero(classes != NOTHING))
        rows = rows[np.argsort(classes[rows], kind="stable")]
        rows = rows[places(np.searchsorted(classes[rows], np.arange(self.class_count + 1))) < PROTOTYPE_TURNS]
        text = self.read(train)
        groups = self.encoder.inference_batches(self.packer.sizes(text)[rows])
        packs = (self.packer.pack_alone(text, rows[which]) for which in groups)
        vectors = torch.cat([self.vectors(packed, np.arange(len(packed.slot_roles))) for packed in packs])
        self.centre.copy_(vectors.mean(dim=0))
        self.prototypes.mul_(1e-3)  # what is left of the random start parts labels whose turns are the same
        self.prototypes.index_add_(0, on_device(classes[rows], vectors), F.normalize(vectors - self.centre))
        self.prototypes.copy_(F.normalize(self.prototypes))

    def decode(self, dialogues: pa.Table, text: Tokenized, logits: Tensor) -> pa.Table:
        best = (logits - self.settings["balance"] * self.log_counts(logits)).double().softmax(dim=1).max(dim=1)
        skipped = ~self.answers_for(dialogues)
        labels = self.labels.take(pa.array(best.indices.numpy(), mask=skipped))
        confidence = pa.array(self.confidence(best.values.numpy(), "labels"), mask=skipped)
        return with_turn_fields(dialogues, "turns", **{self.field: labels}, confidence=confidence)

    def tune(self, dev: pa.Table, predicted: pa.Table, logits: Tensor) -> None:
        if decisions := self.compare(dev, predicted):
            fair = self.labelled(dev)[decisions.turn] & (decisions.predicted != NOTHING)
            fitted = Calibration.fit(decisions.confidence[fair], decisions.right[fair])
            self.settings["calibration"] = {"labels": list(fitted)}

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Decisions | None:
        (turns, offsets), (guessed, _) = flatten(gold["turns"]), flatten(predicted["turns"])
        rows = np.flatnonzero(flags(turns.field(self.field).is_valid()))
        if not len(rows):
            return None
        sides = [each.field(self.field).take(rows) for each in (turns, guessed)]
        labels = pa.concat_arrays(sides).drop_null().unique().sort()
        true, ours = (np.asarray(pc.index_in(side, labels).fill_null(NOTHING), np.int64) for side in sides)
        confidence = guessed.field("confidence").take(rows).fill_null(0).to_numpy()
        return Decisions(
            len(gold), self.metrics, labels.to_pylist(), owners(offsets)[rows], rows, true, ours, confidence
        )


class Emotion(TurnLabels):
    field = "emotion"
    usual_epochs = 3  # its labels are noisy, and more passes learn the noise
    metrics = ("weighted_f1", "accuracy", "macro_f1", "dialogue_accuracy")
