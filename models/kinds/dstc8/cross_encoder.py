"""Subtasks 1 and 2: a context and one reply are encoded together, and a sigmoid on the first token judges them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.ragged import Ints, offsets_of, owners, places, ranges
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.kind import Examples
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.kinds.ranker import Ranker
from dialoguebert.models.packing import Packed, Windows
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenized import AGENT, CUSTOMER, Tokenized
from dialoguebert.models.training.program import Term, classification_term

UTTERANCE, END_OF_TURN, SEPARATOR, REPLY = PARTS = range(4)


@dataclass(frozen=True)
class Pairs:
    packed: Packed
    parts: Ints  # of each slot
    right: Ints

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return len(self.right)


class CrossEncoder(Ranker):
    """`[CLS] utterance [EOU] … [EOT] … [SEP] reply [SEP]`, with segment and switch embeddings.

    `[EOU]` and `[EOT]` are the tokenizer's own marker plus a learned vector, so any vocabulary serves.
    """

    head_rate = 1.0
    latest_turns = 0

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        encoder.turns.requires_grad_(False)  # the paper has none
        self.marks = nn.Embedding.from_pretrained(torch.zeros(len(PARTS), encoder.width), False, SEPARATOR)
        self.segments = nn.Embedding.from_pretrained(torch.zeros(2, encoder.width), False, 0)
        self.judge = nn.Linear(encoder.width, 1)
        self.reply_tokens = self.packer.max_tokens // 4
        room = self.packer.max_tokens - self.reply_tokens - 2
        self.context_packer = encoder.packer(room, room - 3)

    def windows(self, text: Tokenized, last: Ints) -> Windows:
        """With room for an `[EOT]` after any utterance."""
        return self.context_packer.recent(
            replace(text, turn_offsets=text.turn_offsets + np.arange(len(text.roles) + 1)), last + 1
        )

    def pack(self, text: Tokenized, windows: Windows, replies: Ints) -> tuple[Packed, Ints]:
        """`text` holds the replies too."""
        counts = windows.end - windows.first
        utterances, offsets = ranges(windows.first, counts), offsets_of(counts)
        sides, closes = text.roles[utterances], np.isin(np.arange(len(utterances)), offsets[1:] - 1)
        slots = offsets_of(np.where(closes, len(PARTS), 1 + (sides != np.roll(sides, -1))))
        parts, turns, roles = places(slots), utterances[owners(slots)], sides[owners(slots)]
        turns[parts == REPLY] = replies
        roles[parts == REPLY] = np.where(text.roles[windows.end - 1] == AGENT, CUSTOMER, AGENT)  # the switch flips
        room = np.array([self.context_packer.max_turn_tokens, 0, 0, self.reply_tokens])[parts]
        roles = roles if self.settings["switch"] else np.full_like(roles, CUSTOMER)
        return self.packer.pack(text, turns, slots[offsets], room=room, roles=roles), parts

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        contexts, last, bank = self.lessons(dialogues, negatives)
        text, windows = Tokenized.joined([contexts, bank.text]), self.windows(contexts, last)

        def batch(which: Ints, rng: np.random.Generator) -> Pairs:
            replies = np.concatenate([bank.wrong(bank.right[which], rng), bank.right[which]])
            packed, parts = self.pack(text, windows[np.tile(which, 2)], len(contexts.roles) + replies)
            return Pairs(packed, parts, np.arange(2).repeat(len(which)))

        return Examples(2 * (windows.tokens + self.packer.sizes(bank.text)[bank.right]), batch)

    def logits(self, packed: Packed, parts: Ints) -> Tensor:  # [pairs, 2]
        part, like = parts.repeat(np.diff(packed.slot_offsets)), self.judge.weight
        marks = np.where(packed.is_text | (part == REPLY) | (packed.position_ids == 0), SEPARATOR, part)
        extra = self.marks(on_device(marks, like)) + self.segments(on_device(part == REPLY, like).long())
        return F.pad(self.judge(rows(self.encoder(packed, extra), packed.sequence_offsets[:-1])), (1, 0))

    def forward(self, batch: Pairs) -> dict[str, Term]:
        return {"response": classification_term(self.logits(batch.packed, batch.parts), batch.right)}

    def candidate_logits(self, text: Tokenized, last: Ints, replies: Tokenized, which: Ints) -> Tensor:
        joined, windows = Tokenized.joined([text, replies]), self.windows(text, last)
        groups = self.encoder.inference_batches(windows.tokens)
        return torch.cat([self.logits(*self.pack(joined, windows[n], len(text.roles) + which[n])) for n in groups])
