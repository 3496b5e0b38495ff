"""Subtask 4: a message is encoded together with each possible parent, and a BiLSTM reads across those pairs."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_sequence, pad_packed_sequence

from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.kind import Examples
from dialoguebert.models.kinds.links import IMPOSSIBLE, Linker, link_term, parents
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.kinds.structure import PAIR_FEATURES, Features, Structure
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenized import AGENT, CUSTOMER, Tokenized
from dialoguebert.models.training.program import Term


@dataclass(frozen=True)
class Pairs:
    packed: Packed
    possible: Flags  # [targets, reach + 1]
    features: Features  # [targets, reach + 1, features]
    parents: Flags

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return len(self.possible)


class PairEncoder(Linker):
    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        width = encoder.width
        self.packer = encoder.packer(max_tokens, (self.packer.max_tokens - 3) // 2)
        self.across = nn.LSTM(width, width // 2, bidirectional=True, batch_first=True)
        self.judge = nn.Sequential(nn.Linear(4 * width + PAIR_FEATURES, 4 * width), nn.Tanh(), nn.Linear(4 * width, 1))

    def costs(self, text: Tokenized, structure: Structure, targets: Ints) -> Ints:
        sizes, counts = self.packer.sizes(text), np.minimum(structure.places[targets], self.reach) + 1
        running = offsets_of(sizes)
        return np.asarray(counts * (sizes[targets] + 1) + running[targets + 1] - running[targets + 1 - counts])

    def pairs(self, text: Tokenized, structure: Structure, targets: Ints, true: Flags) -> Pairs:
        candidates, possible = structure.candidates(targets, self.reach)
        turns = np.stack([targets.repeat(possible.sum(axis=1)), candidates[possible]], axis=1)
        segments = np.tile([CUSTOMER, AGENT], len(turns))
        packed = self.packer.pack(text, turns.ravel(), 2 * np.arange(len(turns) + 1), roles=segments)
        return Pairs(
            packed, possible, structure.pairs(targets, self.reach) * np.float32(self.settings["structure"]), true
        )

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        text, structure = self.encoder.tokenizer.tokenize(dialogues), Structure.of(dialogues)
        true = parents(dialogues, self.reach)
        taught = np.flatnonzero(true.any(axis=1))

        def batch(which: Ints, rng: np.random.Generator) -> Pairs:
            return self.pairs(text, structure, taught[which], true[taught[which]])

        return Examples(self.costs(text, structure, taught), batch)

    def logits(self, pairs: Pairs) -> Tensor:
        vectors = rows(self.encoder(pairs.packed), pairs.packed.sequence_offsets[:-1]).float()
        with torch.autocast(vectors.device.type, enabled=False):
            read, _ = self.across(
                pack_sequence(vectors.split(pairs.possible.sum(axis=1).tolist()), enforce_sorted=False)
            )
        other, _ = pad_packed_sequence(read, batch_first=True, total_length=self.reach + 1)
        own = other[:, :1].expand_as(other)
        logits: Tensor = self.judge(
            torch.cat([own, other, own * other, own - other, on_device(pairs.features, own)], 2)
        )
        return logits.squeeze(2).float().masked_fill(~on_device(pairs.possible, own), IMPOSSIBLE)

    def forward(self, batch: Pairs) -> dict[str, Term]:
        return {"links": link_term(self.logits(batch), batch.parents)}

    def link_logits(self, dialogues: pa.Table) -> Tensor:
        text, structure = self.encoder.tokenizer.tokenize(dialogues), Structure.of(dialogues)
        groups = self.encoder.inference_batches(self.costs(text, structure, np.arange(len(text.roles))))
        return torch.cat(
            [self.logits(self.pairs(text, structure, each, np.empty(0, np.bool_))).cpu() for each in groups]
        )
