"""What a reply gains from its best matches in the context: the most alike turn and tokens, and the very same ones."""

from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from dialoguebert.data_contracts.ragged import Ints, offsets_of, owners, ranges
from dialoguebert.models.tensors import on_device, rows
from dialoguebert.models.tokenized import AGENT, CUSTOMER

SOURCES = 4
"""Where a token may find its match: in the last turn, or in a turn of the agent, the customer or anyone else."""


class Encoded(NamedTuple):
    """Turns, and their tokens."""

    vectors: Tensor  # [turns, hidden]
    lengths: Tensor
    hashes: Tensor  # equal for turns with the same text
    keys: Tensor  # [tokens, key], of unit length
    ids: Tensor
    weights: Tensor  # [tokens, 2 × SOURCES + 1], of a reply token's matches

    def take(self, turns: Ints, offsets: Ints) -> Self:
        tokens = ranges(offsets[turns], offsets[turns + 1] - offsets[turns])
        return type(self)(*(rows(each, turns) for each in self[:3]), *(rows(each, tokens) for each in self[3:]))


class Runs(NamedTuple):
    """The turns `firsts[n]` to `lasts[n]` are the context of one reply."""

    roles: Ints
    firsts: Ints
    lasts: Ints

    @classmethod
    def whole(cls, roles: Ints) -> Self:
        return cls(roles, np.array([0]), np.array([len(roles) - 1]))

    def sources(self) -> tuple[Ints, Ints]:
        """For each run and each source, the turns to look in: flat, and where each list starts."""
        counts = self.lasts + 1 - self.firsts
        turns, run = ranges(self.firsts, counts), owners(offsets_of(counts))
        sorts = [turns == self.lasts[run], self.roles[turns] == AGENT, self.roles[turns] == CUSTOMER]
        lists = run * SOURCES + np.select(sorts, [0, 1, 2], 3)
        sizes = np.bincount(lists, minlength=SOURCES * len(counts))
        return turns[np.argsort(lists, kind="stable")], offsets_of(sizes)[:-1]

    def best(self, matches: Tensor) -> Tensor:  # [turns, columns] → [runs, SOURCES, columns]
        turns, lists = (on_device(each, matches) for each in self.sources())
        return F.embedding_bag(turns, matches.float(), lists, mode="max").view(len(self.lasts), SOURCES, -1)


def turn_matches(context: Encoded, runs: Runs, replies: Encoded) -> Tensor:  # [runs, replies, SOURCES + 1]
    """The cosine with the most alike turn of each source, and whether the reply only repeats a turn."""
    alike = runs.best(F.normalize(context.vectors) @ F.normalize(replies.vectors).T)
    repeats = runs.best(context.hashes[:, None] == replies.hashes).amax(dim=1, keepdim=True)
    return torch.cat([alike, repeats], dim=1).transpose(1, 2)


def token_gains(context: Encoded, runs: Runs, replies: Encoded, rarity: Tensor) -> Tensor:  # [runs, replies]
    like, lengths = context.vectors, replies.lengths
    tokens, starts = torch.arange(len(context.ids), device=like.device), context.lengths.cumsum(0) - context.lengths

    def best(matches: Tensor) -> Tensor:  # [context tokens, reply tokens] → [runs, SOURCES, reply tokens]
        return runs.best(F.embedding_bag(tokens, matches.float(), starts, mode="max"))

    alike, equal = best(context.keys @ replies.keys.T), best(context.ids[:, None] == replies.ids)
    soft, exact, bias = replies.weights.T.split(SOURCES)
    gains: Tensor = (alike * soft + equal * (1 + exact) * rarity[replies.ids] ** 2).sum(dim=1) + bias
    reply = torch.repeat_interleave(lengths, output_size=len(replies.ids))
    return gains.new_zeros(len(gains), len(lengths)).index_add_(1, reply, gains) / lengths.sqrt()
