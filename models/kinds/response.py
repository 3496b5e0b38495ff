"""Response selection: a context and a reply are encoded apart, each once, and compared as wholes and token by token.

The cosine of their vectors can search a large bank. Turns and tokens then add what one vector loses, such as whether
a name or a time in the reply was said before, and by whom.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.ragged import Floats, Ints, list_hashes, offsets_of, owners
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.cues import Cues
from dialoguebert.models.kinds.kind import Examples
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.kinds.ranker import Ranker
from dialoguebert.models.kinds.replies import reply_pool
from dialoguebert.models.kinds.token_matching import SOURCES, Encoded, Runs, token_gains, turn_matches
from dialoguebert.models.packing import Packed, Windows
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenized import CUSTOMER, Tokenized
from dialoguebert.models.training.program import Term, classification_term

SCALE = 20.0
KEY = 128
TURN_TOKENS = 96
RETRIEVAL_WEIGHT = 0.3
FIRST_TURN_WEIGHTS = (0.0, 0.25, 0.25, 0.25, -0.6)
"""Of `turn_matches`: a reply keeps to the subject of some turn, and seldom repeats one."""


@dataclass(frozen=True)
class Contest:
    contexts: Packed
    slots: Ints  # the turns that a reply follows
    replies: Packed  # distinct texts, so no copy of a right reply counts as wrong
    answers: Ints

    @property
    def token_count(self) -> int:
        return len(self.contexts) + len(self.replies)

    @property
    def dialogue_count(self) -> int:
        return len(self.contexts.sequence_slots) - 1


class Response(Ranker):
    """One pass over a dialogue gives the context of every reply in it.

    Each reply competes with the batch's other replies, with negatives drawn anew in every step, and with an echo of
    its own context, which nothing else looks as much like.
    """

    batch_tokens = 3072
    usual_epochs = 6
    latest_turns = 6

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.packer = encoder.packer(max_tokens, TURN_TOKENS)
        self.key = nn.Linear(encoder.width, KEY, bias=False)
        self.expectation = nn.Linear(encoder.width, encoder.width)
        self.weigh = nn.Linear(encoder.width, 2 * SOURCES + 1)
        self.turn_weights = nn.Parameter(torch.tensor(FIRST_TURN_WEIGHTS))
        for weight in (*self.expectation.parameters(), *self.weigh.parameters()):
            nn.init.zeros_(weight)
        self.cues = Cues()

    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        super().prime(train, config)
        self.cues.fit(reply_pool(train))

    def evidence(self, dialogues: pa.Table) -> Floats:
        return np.column_stack([super().evidence(dialogues), self.cues(dialogues)])

    def contexts(self, dialogues: pa.Table, after: Ints, speakers: pa.Array) -> tuple[Tokenized, Ints]:
        text, last = super().contexts(dialogues, after, speakers)
        return text if self.settings["switch"] else replace(text, roles=np.full_like(text.roles, CUSTOMER)), last

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        text, last, bank = self.lessons(dialogues, negatives)
        reply_after = np.full(len(text.roles), -1)
        reply_after[last] = bank.right
        wanted = reply_after >= 0
        # A lone reply gets the fullest window, as it does when it is predicted.
        lone = wanted & (np.bincount(text.turn_dialogues, wanted) == 1)[text.turn_dialogues]
        windows = Windows.joined(
            self.packer.cover(text, wanted & ~lone), self.packer.recent(text, np.flatnonzero(lone) + 1)
        )
        said = Tokenized.joined([bank.text, replace(text, roles=np.full_like(text.roles, bank.text.roles[0]))])
        _, firsts, copies = np.unique(said.turn_hashes, return_index=True, return_inverse=True)
        echoes = firsts[copies[len(bank.text.roles) :]]

        def batch(which: Ints, rng: np.random.Generator) -> Contest:
            contexts, turns, answered = self.packer.pack_windows(text, windows[which])
            slots = np.flatnonzero(answered & wanted[turns])
            right = reply_after[turns[slots]]
            wrong = bank.wrong(rng.choice(right, negatives.per_step if negatives else 0), rng)
            echoed = echoes[turns[rng.integers(contexts.sequence_slots[:-1], contexts.sequence_slots[1:])]]
            options, answers = np.unique(np.concatenate([right, wrong, echoed]), return_inverse=True)
            return Contest(contexts, slots, self.packer.pack_alone(said, options), answers[: len(slots)])

        reply_tokens = offsets_of(wanted * (self.packer.sizes(bank.text)[reply_after] + 1))
        return Examples(windows.tokens + reply_tokens[windows.end] - reply_tokens[windows.fresh], batch)

    def encode(self, packed: Packed) -> Encoded:
        hidden = self.encoder(packed)
        words = packed.input_ids[packed.is_text].astype(np.uint64)
        texts = list_hashes(words, offsets_of(packed.is_text * 1)[packed.slot_offsets]).view(np.int64)
        ids, lengths, hashes = (
            on_device(each, hidden) for each in (packed.input_ids, np.diff(packed.slot_offsets), texts)
        )
        vectors = self.encoder.pool(hidden, packed.slot_offsets).float()
        weights = self.weigh(hidden / 8).float() * 4  # so that the biases learn faster than the matrix
        return Encoded(vectors, lengths, hashes, F.normalize(self.key(hidden)), ids, weights)

    def expected(self, vectors: Tensor) -> Tensor:
        """From a context's last turn, the direction of its reply."""
        return SCALE * F.normalize(vectors + self.expectation(vectors).float())

    def match(self, context: Encoded, runs: Runs, replies: Encoded) -> tuple[Tensor, Tensor]:  # each [runs, replies]
        """The scores by one vector for each side, and in full."""
        with torch.autocast(context.keys.device.type, enabled=False):  # bf16 is too coarse for a scaled cosine
            coarse = self.expected(rows(context.vectors, runs.lasts)) @ F.normalize(replies.vectors).T
            turns = SCALE * turn_matches(context, runs, replies) @ self.turn_weights
        return coarse, coarse + turns + token_gains(context, runs, replies, self.rarity)

    def forward(self, batch: Contest) -> dict[str, Term]:
        slots = batch.contexts.sequence_slots
        runs = Runs(batch.contexts.slot_roles, slots[owners(slots)[batch.slots]], batch.slots)
        coarse, full = self.match(self.encode(batch.contexts), runs, self.encode(batch.replies))
        retrieval = classification_term(coarse, batch.answers)._replace(weight=RETRIEVAL_WEIGHT)
        return {"response": classification_term(full, batch.answers), "retrieval": retrieval}

    def encode_replies(self, replies: Tokenized) -> Iterator[Encoded]:
        for which in self.encoder.inference_batches(self.packer.sizes(replies)):
            yield self.encode(self.packer.pack_alone(replies, which))

    def encode_contexts(self, text: Tokenized, last: Ints) -> Iterator[tuple[Encoded, Runs]]:
        windows = self.packer.recent(text, last + 1)
        for which in self.encoder.inference_batches(windows.tokens):
            packed, _, _ = self.packer.pack_windows(text, windows[which])
            encoded = self.encode(packed)
            for slots in np.split(np.arange(len(packed.slot_roles)), packed.sequence_slots[1:-1]):
                yield encoded.take(slots, packed.slot_offsets), Runs.whole(packed.slot_roles[slots])

    def candidate_logits(self, text: Tokenized, last: Ints, replies: Tokenized, which: Ints) -> Tensor:
        bank = Encoded(*map(torch.cat, zip(*self.encode_replies(replies), strict=True)))
        offsets, order = offsets_of(self.packer.sizes(replies) + 1), np.argsort(last, kind="stable")
        distinct, starts = np.unique(last[order], return_index=True)
        asked = zip(self.encode_contexts(text, distinct), np.split(which[order], starts[1:]), strict=True)
        scores = [self.match(*context, bank.take(own, offsets))[1][0] for context, own in asked]
        return rows(torch.cat(scores), np.argsort(order))[:, None]
