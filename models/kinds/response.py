"""Response selection: a context and a reply are encoded apart, and scored by cosine similarity."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import flags, flatten, with_column
from dialoguebert.data_contracts.errors import UserError
from dialoguebert.data_contracts.ragged import Ints, offsets_of, owners
from dialoguebert.models.calibration import best_threshold
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.kinds.kind import Examples, Kind, Negatives
from dialoguebert.models.kinds.replies import as_questions, has_candidates, next_replies, reply_pool
from dialoguebert.models.metrics import Rankings
from dialoguebert.models.packing import Packed
from dialoguebert.models.tensors import rows
from dialoguebert.models.tokenized import AGENT, Tokenized
from dialoguebert.models.training.program import Term, classification_term

SCALE = 20.0
PAIRS_AT_ONCE = 16384


@dataclass(frozen=True)
class Choices:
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


class Response(Kind):
    """One pass over a dialogue gives the context of every reply in it.

    Each reply competes with the batch's other replies, and with negatives drawn anew from the pool in every step.
    """

    batch_tokens = 3072

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder, max_tokens, settings)
        self.expectation = nn.Linear(encoder.width, encoder.width)
        nn.init.zeros_(self.expectation.weight)
        nn.init.zeros_(self.expectation.bias)

    @classmethod
    def settings_for(cls, train: pa.Table, config: FinetuneConfig) -> dict[str, Any]:
        if not next_replies(train).is_valid().true_count or len(reply_pool(train)) < 2:
            raise UserError(
                "The training data needs at least two different replies: agent turns, or `candidates` with an `answer`."
            )
        return {"threshold": None}

    def as_replies(self, texts: pa.Array) -> Tokenized:
        tokens, offsets = self.encoder.tokenizer.encode(texts)
        return Tokenized(tokens, offsets, np.full(len(texts), AGENT), np.arange(len(texts) + 1))

    def context_vectors(self, pooled: Tensor) -> Tensor:
        return SCALE * F.normalize(pooled + self.expectation(pooled), dim=1)

    def reply_vectors(self, replies: Packed) -> Tensor:
        return F.normalize(self.encoder.pool(self.encoder(replies), replies.sequence_offsets), dim=1)

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        tokenized = self.encoder.tokenizer.tokenize(dialogues)
        following = next_replies(dialogues)
        wanted = flags(following.is_valid())
        right = following.drop_null()
        bank = self.as_replies(pa.concat_arrays([right, negatives.pool]) if negatives else right)
        _, firsts, copies = np.unique(bank.turn_hashes, return_index=True, return_inverse=True)
        distinct = firsts[copies]  # texts with the same tokens become one
        reply_after = np.zeros(len(wanted), np.int64)
        reply_after[wanted] = distinct[: len(right)]
        pool = np.unique(distinct[len(right) :])
        windows = self.packer.cover(tokenized, wanted)

        def batch(which: Ints, rng: np.random.Generator) -> Choices:
            contexts, turns, answered = self.packer.pack_windows(tokenized, windows[which])
            slots = np.flatnonzero(answered & wanted[turns])
            wrong = rng.choice(pool, min(negatives.per_step if negatives else 0, len(pool)), replace=False)
            options, answers = np.unique(np.concatenate([reply_after[turns[slots]], wrong]), return_inverse=True)
            return Choices(contexts, slots, self.packer.pack_alone(bank, options), answers[: len(slots)])

        costs = np.zeros(len(wanted), np.int64)
        costs[wanted] = self.packer.sizes(bank)[: len(right)] + 1
        reply_tokens = offsets_of(costs)
        return Examples(windows.tokens + reply_tokens[windows.end] - reply_tokens[windows.fresh], batch)

    def forward(self, batch: Choices) -> dict[str, Term]:
        pooled = self.encoder.pool(self.encoder(batch.contexts), batch.contexts.slot_offsets, batch.slots)
        logits = self.context_vectors(pooled) @ self.reply_vectors(batch.replies).T
        return {"response": classification_term(logits, batch.answers)}

    def questions(self, dialogues: pa.Table) -> pa.Table:
        return as_questions(dialogues)

    @torch.no_grad()
    def predict(self, dialogues: pa.Table) -> pa.Table:
        if len(bare := np.flatnonzero(~has_candidates(dialogues))):
            raise UserError(f"A response model ranks a dialogue's `candidates`, and {len(bare)} dialogues have none.")
        tokenized = self.encoder.tokenizer.tokenize(dialogues)
        windows = self.packer.recent(tokenized, tokenized.dialogue_offsets[1:])
        pooled = self.turn_vectors(tokenized, windows, np.ones(len(tokenized.roles), np.bool_))
        contexts = self.context_vectors(torch.cat([vectors for _, vectors in pooled]))

        candidates, offsets = flatten(dialogues["candidates"])
        texts = candidates.field("text").dictionary_encode()  # each distinct one is encoded once
        bank = self.as_replies(texts.dictionary)
        groups = self.encoder.inference_batches(self.packer.sizes(bank))
        replies = torch.cat([self.reply_vectors(self.packer.pack_alone(bank, which)) for which in groups])

        pairs = np.stack([owners(offsets), texts.indices.to_numpy()])
        parts = np.array_split(pairs, -(-len(candidates) // PAIRS_AT_ONCE), axis=1)
        scores = torch.cat([(rows(contexts, context) * rows(replies, reply)).sum(dim=1) for context, reply in parts])
        return self.answer(with_column(dialogues, "scores", pa.ListArray.from_arrays(offsets, scores.cpu().numpy())))

    def answer(self, scored: pa.Table) -> pa.Table:
        choices, tops = best_candidates(scored)
        threshold = self.settings["threshold"]
        return with_column(scored, "answer", pa.array(choices, mask=None if threshold is None else tops < threshold))

    def calibrate(self, dev: pa.Table) -> pa.Table:
        """Learns when to answer "none of these", if dev has such questions."""
        answers, predicted = np.asarray(dev["answer"].fill_null(-1)), self.predict(dev)
        choices, tops = best_candidates(predicted)
        self.settings["threshold"] = best_threshold(tops, right=choices == answers, unanswerable=answers < 0)
        return self.answer(predicted)

    def compare(self, gold: pa.Table, predicted: pa.Table) -> Rankings | None:
        truth, guess = (np.asarray(table["answer"].fill_null(-1)) for table in (gold, predicted))
        scores, offsets = flatten(predicted["scores"])
        return Rankings.of(scores.to_numpy(), offsets, truth, guess) if (truth >= 0).any() else None


def best_candidates(scored: pa.Table) -> tuple[Ints, np.ndarray[Any, Any]]:
    """Each dialogue's first best candidate, and its score."""
    values, offsets = flatten(scored["scores"])
    scores = values.to_numpy()
    best = np.lexsort((-scores, owners(offsets)))[offsets[:-1]]
    return best - offsets[:-1], scores[best]
