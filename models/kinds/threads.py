"""Threads: each message is encoded once, and a small network joins its text with the log's structure.

A first round scores every possible parent. A second weighs the best few against each other, knowing what the first
round made of the earlier turns: whether a candidate was answered already, and whom it answered itself.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import torch
from torch import Tensor, nn
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.config import FinetuneConfig
from dialoguebert.data_contracts.dialogue import with_turn_fields
from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, ranges
from dialoguebert.models.encoder import DialogueEncoder
from dialoguebert.models.hardware import tune_for_inference
from dialoguebert.models.kinds.kind import Examples
from dialoguebert.models.kinds.links import IMPOSSIBLE, Linker, link_term, parents
from dialoguebert.models.kinds.negatives import Negatives
from dialoguebert.models.kinds.structure import PAIR_FEATURES, TURN_FEATURES, Features, Structure
from dialoguebert.models.lexical import bags, rarities
from dialoguebert.models.tensors import on_device
from dialoguebert.models.tokenized import CUSTOMER, Tokenized
from dialoguebert.models.training.program import Term

MESSAGE_TOKENS = 64
TRAINED_STRETCH, PREDICTED_STRETCH = 64, 2048
TEXT, MATCH, FIRST, SECOND, RELATION = 48, 32, 64, 128, 16
FINALISTS = 10
TEXT_DROPOUT, DROPOUT = 0.3, 0.1


@dataclass(frozen=True)
class Stretches:
    """Runs of turns, end to end. Their first turns are only candidates; the later ones, the *rows*, are scored."""

    vectors: Tensor  # [turns, hidden]
    turns: Features  # [turns, features]
    candidates: Ints  # [rows, reach + 1], into turns
    possible: Flags
    pairs: Features  # [rows, reach + 1, features]
    targets: Ints  # into rows; each has all its candidates among the rows


@dataclass(frozen=True)
class Taught:
    stretches: Stretches
    parents: Flags
    token_count: int
    dialogue_count: int


class Threads(Linker):
    batch_tokens = 3072
    usual_epochs = 24
    learning_rate = 3e-3
    head_rate = 1.0
    threads_first = True

    def __init__(self, encoder: DialogueEncoder, max_tokens: int, settings: dict[str, Any]) -> None:
        super().__init__(encoder.requires_grad_(False), max_tokens, settings)
        self.packer = encoder.packer(max_tokens, MESSAGE_TOKENS)
        self.rarity = nn.Buffer(torch.ones(len(encoder.tokenizer)))
        self.text = nn.Sequential(nn.Dropout(TEXT_DROPOUT), nn.Linear(encoder.width, TEXT), nn.GELU())
        self.message = nn.Sequential(nn.Linear(TEXT + TURN_FEATURES, SECOND), nn.GELU(), nn.Dropout(DROPOUT))
        self.as_child, self.as_parent = (nn.Linear(SECOND, FIRST + MATCH + SECOND) for _ in range(2))
        self.pair = nn.Linear(PAIR_FEATURES + 2, FIRST)
        self.first = nn.Linear(FIRST, 1 + RELATION)
        self.finalist = nn.Linear(PAIR_FEATURES + 2 + MATCH + FIRST + 2 * (RELATION + 2) + 3, SECOND)
        self.compete = nn.TransformerEncoderLayer(SECOND, 4, 2 * SECOND, DROPOUT, "gelu", batch_first=True)
        self.second = nn.Linear(SECOND, 1)

    def prime(self, train: pa.Table, config: FinetuneConfig) -> None:
        text = self.read(train)[0]
        self.rarity.copy_(torch.from_numpy(rarities(text.tokens, text.turn_offsets, len(self.rarity))))

    def read(self, dialogues: pa.Table) -> tuple[Tokenized, Structure]:
        structure = Structure.of(dialogues)
        text = self.encoder.tokenizer.tokenize(with_turn_fields(dialogues, text=structure.channel.texts))
        text.roles[:] = CUSTOMER  # as the encoder reads a lone text
        return text, structure

    @torch.no_grad()
    def encode(self, text: Tokenized, turns: Ints) -> Tensor:
        """Each distinct message once."""
        _, firsts, copies = np.unique(text.turn_hashes[turns], return_index=True, return_inverse=True)
        sizes = np.minimum(text.turn_lengths[turns[firsts]], MESSAGE_TOKENS) + 2
        packs = (self.packer.pack_alone(text, turns[firsts[which]]) for which in self.encoder.inference_batches(sizes))
        vectors = torch.cat([self.encoder.pool(self.encoder(packed), packed.sequence_offsets) for packed in packs])
        return F.layer_norm(vectors, vectors.shape[1:])[copies]

    def around(self, targets: Ints, depth: int) -> Ints:
        """The targets, with their candidates, and those of the candidates, to some depth."""
        starts = np.maximum(np.append(0, targets[:-1] + 1), targets - depth * self.reach)
        return ranges(starts, targets + 1 - starts)

    def stretches(self, text: Tokenized, structure: Structure, targets: Ints, vectors: Tensor) -> Stretches:
        """`targets` are sorted, and `vectors` are of the turns around them."""
        turns, scored = self.around(targets, 2), self.around(targets, 1)
        candidates, possible = structure.candidates(scored, self.reach)
        candidates = np.searchsorted(turns, candidates)
        lengths = text.turn_lengths[turns]
        words = bags(
            text.tokens[ranges(text.turn_offsets[turns], lengths)], offsets_of(lengths), self.rarity.cpu().numpy()
        )
        overlap = np.take_along_axis((words[candidates[:, 0]] @ words.T).toarray(), candidates, axis=1)
        kept = np.float32(self.settings["structure"])
        pairs = np.dstack([kept * structure.pairs(scored, self.reach), np.sqrt(overlap)])
        return Stretches(
            vectors, kept * structure.turns[turns], candidates, possible, pairs, np.searchsorted(scored, targets)
        )

    def examples(self, dialogues: pa.Table, negatives: Negatives | None) -> Examples:
        (text, structure), true = self.read(dialogues), parents(dialogues, self.reach)
        taught = np.flatnonzero(true.any(axis=1))
        offsets = np.append(np.unique(taught // TRAINED_STRETCH, return_index=True)[1], len(taught))
        costs = np.bincount(owners(offsets), self.packer.sizes(text)[taught]).astype(np.int64)
        tune_for_inference(self.encoder)
        encoded = self.around(taught, 2)
        vectors = self.encode(text, encoded) if len(taught) else torch.empty(0)

        def batch(which: Ints, rng: np.random.Generator) -> Taught:
            targets = np.unique(taught[ranges(offsets[which], np.diff(offsets)[which])])
            own = vectors[np.searchsorted(encoded, self.around(targets, 2))]
            return Taught(
                self.stretches(text, structure, targets, own), true[targets], int(costs[which].sum()), len(which)
            )

        return Examples(costs, batch)

    def forward(self, batch: Taught) -> dict[str, Term]:
        first, second = self.rounds(batch.stretches)
        return {"links": link_term(second, batch.parents), "first_round": link_term(first, batch.parents, 0.5)}

    def link_logits(self, dialogues: pa.Table) -> Tensor:
        text, structure = self.read(dialogues)
        logits = torch.empty(len(text.roles), self.reach + 1)
        for start in range(0, len(logits), PREDICTED_STRETCH):
            targets = np.arange(start, min(start + PREDICTED_STRETCH, len(logits)))
            vectors = self.encode(text, self.around(targets, 2))
            logits[start : start + len(targets)] = self.rounds(self.stretches(text, structure, targets, vectors))[
                1
            ].cpu()
        return logits

    def rounds(self, given: Stretches) -> tuple[Tensor, Tensor]:  # each [targets, reach + 1]
        vectors = given.vectors
        turns, candidates, possible, pairs, targets = (
            on_device(each, vectors)
            for each in (given.turns, given.candidates, given.possible, given.pairs, given.targets)
        )
        own = candidates[:, 0]
        cosines = (vectors[own] @ vectors.T).gather(1, candidates) / vectors.shape[1]
        pairs = torch.cat([pairs, cosines[..., None].float()], dim=2)
        messages = self.message(torch.cat([self.text(vectors).float(), turns], dim=1))
        child, parent = (side(messages).split([FIRST, MATCH, SECOND], 1) for side in (self.as_child, self.as_parent))
        hidden = F.relu(self.pair(pairs) + child[0][own, None] + F.embedding(candidates, parent[0]))
        scored = self.first(hidden).float()
        logits = scored[..., 0].masked_fill(~possible, IMPOSSIBLE)
        chances = logits.detach().softmax(dim=1)

        distances = logits[targets].topk(min(FINALISTS, self.reach + 1)).indices  # [targets, finalists]
        at = (targets[:, None], distances)
        relations = torch.cat([scored[targets, :, 1:], chances[targets, :, None], possible[targets, :, None]], dim=2)
        evidence = [
            *(pairs[at], child[1][own[targets], None] * F.embedding(candidates[at], parent[1]), hidden[at]),
            *(weights @ relations for weights in neighbours(chances, targets, distances)),
            torch.stack([chances[at], chances[at].add(1e-4).log() / 4, chances[(at[0] - distances).clamp(0), 0]], 2),
        ]
        finalists = self.finalist(torch.cat([each.float() for each in evidence], dim=2))
        finalists = F.gelu(finalists + child[2][own[targets], None] + F.embedding(candidates[at], parent[2]))
        corrections = self.second(self.compete(finalists * possible[at][..., None])).squeeze(2).float()
        return logits[targets], logits[targets].scatter_add(1, distances, corrections)


def neighbours(chances: Tensor, targets: Tensor, distances: Tensor) -> tuple[Tensor, Tensor]:
    """For each finalist and each candidate of a target, the chance that the candidate is its child, and its parent."""
    back = torch.arange(chances.shape[1], device=chances.device)
    apart = distances[..., None] - back  # [targets, finalists, reach + 1]
    children = chances[(targets[:, None, None] - back).clamp(0), apart.clamp(0)] * ((apart > 0) & (back > 0))
    return children, chances[(targets[:, None] - distances).clamp(0)[..., None], (-apart).clamp(0)] * (apart < 0)
