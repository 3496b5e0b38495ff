"""Dialogues as token ids, in flat arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Hashes, Ints, list_hashes, offsets_of, owners, places

CUSTOMER, AGENT, SYSTEM, MEMBER = ROLE_IDS = range(4)
"""A member is a named speaker with no role, as in a group chat."""

ENCODED = pa.schema(
    {"tokens": pa.list_(pa.list_(pa.int32())), "roles": pa.list_(pa.int8())}, metadata={"dialoguebert.format": "1"}
)


@dataclass(frozen=True)
class Tokenized:
    """Text only: the packer adds the markers. A turn is known by its index over all dialogues."""

    tokens: NDArray[np.int32]
    turn_offsets: Ints  # [turns + 1], into tokens
    roles: Ints  # [turns]
    dialogue_offsets: Ints  # [dialogues + 1], into turns

    def __len__(self) -> int:
        return len(self.dialogue_offsets) - 1

    @cached_property
    def turn_lengths(self) -> Ints:
        return np.diff(self.turn_offsets)

    @cached_property
    def turn_dialogues(self) -> Ints:
        return owners(self.dialogue_offsets)

    @cached_property
    def turn_hashes(self) -> Hashes:
        """Equal for turns with the same tokens."""
        return list_hashes(self.tokens.astype(np.uint64), self.turn_offsets)

    def in_pieces(self, longest: int, size: int) -> Pieces:
        """Turns of more than `longest` tokens are cut evenly into pieces of at most `size`."""
        counts = np.where(self.turn_lengths > longest, -(-self.turn_lengths // size), 1)
        offsets = offsets_of(counts)
        turns = owners(offsets)
        starts = self.turn_offsets[turns] + self.turn_lengths[turns] * places(offsets) // counts[turns]
        edges = np.append(starts, len(self.tokens))
        return Pieces(self.tokens, edges, self.roles[turns], offsets[self.dialogue_offsets], turns)

    @staticmethod
    def joined(parts: Sequence[Tokenized]) -> Tokenized:
        columns = [(part.tokens, part.turn_lengths, part.roles, np.diff(part.dialogue_offsets)) for part in parts]
        tokens, turn_lengths, roles, dialogue_lengths = map(np.concatenate, zip(*columns, strict=True))
        return Tokenized(tokens, offsets_of(turn_lengths), roles, offsets_of(dialogue_lengths))

    @classmethod
    def from_arrow(cls, encoded: pa.Table) -> Self:
        turns, dialogue_offsets = flatten(encoded["tokens"])
        tokens, turn_offsets = flatten(turns)
        roles, _ = flatten(encoded["roles"])
        return cls(tokens.to_numpy(), turn_offsets, roles.to_numpy().astype(np.int64), dialogue_offsets)

    def to_arrow(self) -> pa.Table:
        turns = pa.ListArray.from_arrays(self.turn_offsets, self.tokens)
        columns = [pa.ListArray.from_arrays(self.dialogue_offsets, each) for each in (turns, self.roles)]
        return pa.Table.from_arrays(columns, names=ENCODED.names).cast(ENCODED)


@dataclass(frozen=True)
class Pieces(Tokenized):
    """The same tokens, with each piece of a long turn as a turn of its own."""

    turns: Ints
    """The turn that each comes from."""
