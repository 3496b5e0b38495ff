"""Spans of a turn's text, found by tagging its tokens in view of the turns before it."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from torch import Tensor, nn

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import ENTITY, flatten, with_turn_fields
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, offsets_of, owners, ranges
from dialoguebert.models.calibration import Calibration
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.classifier import Classifier
from dialoguebert.models.kinds.tags import OUTSIDE, Spans, best_valid_tags, spans_of, tags_of, token_runs
from dialoguebert.models.located import Located, joined_texts, within_words
from dialoguebert.models.metrics import NOTHING, Decisions
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import rows
from dialoguebert.models.tokenized import Pieces

if TYPE_CHECKING:
    from dialoguebert.models.baselines import Features

METRICS = ("micro_f1", "macro_f1", "weighted_f1", "precision", "recall")
SLIPS = 0.005
"""Up to this share of the training spans may start or end within a word, and predictions still keep to whole ones."""


class Entities(Classifier[Located]):
    field = "entities"

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.tagger = nn.Linear(encoder.width, self.class_count)
        nn.init.zeros_(self.tagger.weight)  # so that a random head does not disturb a pretrained encoder
        nn.init.zeros_(self.tagger.bias)

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        turns, _ = flatten(train["turns"])
        counted = flatten(turns.field("entities"))[0].field("label").value_counts().sort(by="values")
        if not len(counted):
            raise UserError(
                "The training data has no `entities`. If they go by another name, set `read.columns.entities`."
            )
        characters, offsets = joined_texts(turns)
        spans, within = given_spans(turns, offsets, counted.field("values")), within_words(characters, offsets)
        labels, counts = (counted.field(name).to_pylist() for name in ("values", "counts"))
        whole_words = bool((within[spans.starts] | within[spans.ends]).mean() <= SLIPS)
        own = {"labels": labels, "counts": counts, "whole_words": whole_words}
        return cls.shared_settings(train, config) | own

    @property
    def class_count(self) -> int:
        return 2 * len(self.labels) + 1

    def read(self, dialogues: pa.Table) -> Located:
        return Located.of(dialogues, self.encoder.tokenizer)

    def pieces(self, text: Located) -> Pieces:
        """Small enough that each sees the one before it."""
        return text.in_pieces(self.packer.max_turn_tokens, (self.packer.max_tokens - 1) // 2 - 1)

    def items(self, pieces: Pieces, which: Ints) -> Ints:
        return ranges(pieces.turn_offsets[which], pieces.turn_lengths[which])

    def true_tags(self, dialogues: pa.Table, text: Located) -> tuple[Ints, int]:
        return tags_of(given_spans(flatten(dialogues["turns"])[0], text.character_offsets, self.labels), text)

    def classes(self, dialogues: pa.Table, text: Located) -> Ints:
        tags, _ = self.true_tags(dialogues, text)
        return np.where(self.labelled(dialogues).repeat(text.turn_lengths), tags, NOTHING)

    def features(self, text: Located) -> Features:
        from dialoguebert.models.baselines import token_features

        return token_features(text)

    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        """Each tag starts as likely as it is common."""
        classes = self.classes(train, self.read(train))
        counts = np.bincount(classes[classes != NOTHING], minlength=self.class_count)
        self.tagger.bias.data = self.tagger.bias.new_tensor(np.log((counts + 1) / (counts[OUTSIDE] + 1)))

    def notes(self, train: pa.Table) -> dict[str, Any]:
        return {"spans_left_out": self.true_tags(train, self.read(train))[1]}

    def logits(self, packed: Packed, slots: Ints, nudge: Tensor | None = None) -> Tensor:
        tokens = ranges(packed.slot_offsets[slots], np.diff(packed.slot_offsets)[slots])
        logits: Tensor = self.tagger(rows(self.encoder(packed, nudge), tokens[packed.is_text[tokens]]))
        return logits

    def decode(self, dialogues: pa.Table, text: Located, logits: Tensor) -> pa.Table:
        """A span's confidence follows its least likely tag, and a turn's that of all its tags."""
        wanted, log_chances = self.answers_for(dialogues), logits.log_softmax(dim=1).numpy()
        joined = text.shares_a_character
        if self.settings["whole_words"]:
            joined = joined | within_words(text.characters, text.character_offsets)[text.starts]
        tags = best_valid_tags(log_chances, text.turn_offsets, joined)
        tags[~wanted.repeat(text.turn_lengths)] = OUTSIDE
        chances = np.exp(log_chances[np.arange(len(tags)), tags].astype(np.float64))

        spans, (firsts, ends) = spans_of(tags, text), token_runs(tags)
        turn = owners(text.turn_offsets)[firsts]
        ends = np.minimum(ends + 1, text.turn_offsets[turn + 1])  # the next tag decides where the span stops
        origin, real = text.character_offsets[turn], spans.ends > spans.starts
        confidence = self.confidence(least(chances, firsts, ends), "spans")
        fields = [spans.starts - origin, spans.ends - origin, self.labels.take(spans.labels), confidence]
        entities = pa.StructArray.from_arrays(fields, ENTITY.names).cast(ENTITY).filter(real)
        offsets = offsets_of(np.bincount(turn[real], minlength=len(wanted)))
        lists = pa.ListArray.from_arrays(offsets, entities, mask=pa.array(~wanted))
        sure = self.confidence(least(chances, text.turn_offsets[:-1], text.turn_offsets[1:]), "turns")
        return with_turn_fields(dialogues, entities=lists, confidence=pa.array(sure, mask=~wanted))

    def tune(self, dev: pa.Table, predicted: pa.Table, logits: Tensor) -> None:
        if not (decisions := self.compare(dev, predicted)):
            return
        found, turns = decisions.predicted != NOTHING, np.flatnonzero(self.labelled(dev) & self.labelled(predicted))
        sure = flatten(predicted["turns"])[0].field("confidence").take(turns).to_numpy()
        self.settings["calibration"] = {
            "spans": list(Calibration.fit(decisions.confidence[found], decisions.right[found])),
            "turns": list(Calibration.fit(sure, ~np.isin(turns, decisions.turn[~decisions.right]))),
        }

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Decisions | None:
        """Spans match only with the very same edges."""
        labelled = self.labelled(gold)
        true, ours = (by_place(table, labelled) for table in (gold, predicted))
        if not true:
            return None
        found = []
        for place in sorted(true.keys() | ours.keys()):
            ((guess, confidence),) = ours.get(place, {None: 0.0}).items()
            first, *others = sorted(true.get(place, {})) or [None]
            paired = guess if guess in others else first
            found.append((*place, paired, guess, confidence))
            found += [(*place, label, None, 0.0) for label in (first, *others) if label != paired]
        turn, start, end, truths, guesses, confidences = zip(*found, strict=True)
        labels = sorted({*truths, *guesses} - {None})
        index = {label: n for n, label in enumerate(labels)} | {None: NOTHING}
        sides = [np.array([index[label] for label in side]) for side in (truths, guesses)]
        turns, spans = np.array(turn), np.column_stack([start, end])
        dialogue = owners(flatten(gold["turns"])[1])[turns]
        return Decisions(len(gold), METRICS, labels, dialogue, turns, sides[0], sides[1], np.array(confidences), spans)


def given_spans(turns: pa.Array, character_offsets: Ints, labels: pa.Array) -> Spans:
    """Those with one of these labels."""
    entities, offsets = flatten(turns.field("entities"))
    index = np.asarray(pc.index_in(entities.field("label"), labels).fill_null(NOTHING), np.int64)
    starts, ends = (character_offsets[owners(offsets)] + entities.field(edge).to_numpy() for edge in ("start", "end"))
    return Spans(*(column[index != NOTHING] for column in (starts, ends, index)))


def least(values: Floats, starts: Ints, ends: Ints) -> Floats:
    """Within each range; 1 for an empty one."""
    lowest = np.ones(len(starts))
    np.minimum.at(lowest, owners(offsets_of(ends - starts)), values[ranges(starts, ends - starts)])
    return lowest


def by_place(dialogues: pa.Table, wanted: Flags) -> dict[tuple[int, int, int], dict[Any, float]]:
    """For each turn, start and end: the labels there, with their confidences."""
    entities, offsets = flatten(flatten(dialogues["turns"])[0].field("entities"))
    places: dict[tuple[int, int, int], dict[Any, float]] = {}
    for turn, span in zip(owners(offsets).tolist(), entities.to_pylist(), strict=True):
        if wanted[turn]:
            places.setdefault((turn, span["start"], span["end"]), {})[span["label"]] = span["confidence"] or 0.0
    return places
