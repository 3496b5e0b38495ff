"""The one place where dialogues become model inputs, for pretraining, fine-tuning and inference alike.

A *sequence* is some turns that attend to each other: a window of a dialogue, or one reply. A *slot* is one turn's
place in a sequence. Sequences are laid end to end in a single row, with no padding.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, places, ranges
from dialoguebert.models.tokenized import Tokenized
from dialoguebert.models.tokenizer import Markers


@dataclass(frozen=True)
class Packed:
    input_ids: Ints  # [tokens]
    is_text: Flags  # [tokens], false on markers
    slot_roles: Ints  # [slots]
    slot_offsets: Ints  # [slots + 1], into tokens; a sequence's start token belongs to its first slot
    sequence_slots: Ints  # [sequences + 1], into slots
    causal: bool
    """Whether later turns are hidden from earlier ones. Attention within a turn is always two-way."""

    def __len__(self) -> int:
        return len(self.input_ids)

    @property
    def sequence_offsets(self) -> Ints:  # [sequences + 1], into tokens
        return self.slot_offsets[self.sequence_slots]

    @property
    def position_ids(self) -> Ints:
        return places(self.sequence_offsets)

    @property
    def role_ids(self) -> Ints:
        return np.repeat(self.slot_roles, np.diff(self.slot_offsets))

    @property
    def turn_ids(self) -> Ints:
        return np.repeat(places(self.sequence_slots), np.diff(self.slot_offsets))

    @property
    def visible(self) -> tuple[Ints, Ints]:  # each [tokens]
        """The first token that each token may attend to, and the end of those."""
        sequences = self.sequence_offsets
        ends = self.slot_offsets if self.causal else sequences
        return np.repeat(sequences[:-1], np.diff(sequences)), np.repeat(ends[1:], np.diff(ends))


@dataclass(frozen=True)
class Windows:
    """Runs of turns. Each reads `first:end`, and answers for `fresh:end`; the turns before `fresh` are context."""

    first: Ints
    fresh: Ints
    end: Ints
    tokens: Ints

    def __len__(self) -> int:
        return len(self.first)

    def __getitem__(self, which: Ints) -> Self:
        return type(self)(self.first[which], self.fresh[which], self.end[which], self.tokens[which])

    @classmethod
    def joined(cls, *parts: Self) -> Self:
        return cls(*map(np.concatenate, zip(*(vars(part).values() for part in parts), strict=True)))


@dataclass(frozen=True)
class Packer:
    markers: Markers
    max_tokens: int
    """The length of a sequence. Only a single longer turn may pass it."""
    max_turn_tokens: int
    """The text of a turn is clipped to this."""

    def sizes(self, dialogues: Tokenized) -> Ints:
        """The tokens that each turn takes, with its marker."""
        return np.minimum(dialogues.turn_lengths, self.max_turn_tokens) + 1

    def pack(
        self,
        dialogues: Tokenized,
        turns: Ints,
        sequence_slots: Ints,
        *,
        causal: bool = False,
        room: Ints | None = None,
        roles: Ints | None = None,
    ) -> Packed:
        """Fills each slot with the turn that `turns` names, clipped to its `room`; `sequence_slots` groups them."""
        lengths = np.minimum(dialogues.turn_lengths[turns], self.max_turn_tokens if room is None else room)
        opens = (places(sequence_slots) == 0).astype(np.int64)
        slot_offsets = offsets_of(opens + lengths + 1)
        roles = dialogues.roles[turns] if roles is None else roles
        text_starts = slot_offsets[:-1] + opens + self.markers.leading
        text = ranges(text_starts, lengths)

        input_ids = np.full(slot_offsets[-1], self.markers.start)
        input_ids[text] = dialogues.tokens[ranges(dialogues.turn_offsets[turns], lengths)]
        marker_places = text_starts - 1 if self.markers.leading else text_starts + lengths
        input_ids[marker_places] = np.array(self.markers.by_role)[roles]
        is_text = np.zeros(len(input_ids), np.bool_)
        is_text[text] = True
        return Packed(input_ids, is_text, roles, slot_offsets, sequence_slots, causal)

    def pack_alone(self, dialogues: Tokenized, turns: Ints) -> Packed:
        """Each turn as a sequence of its own."""
        return self.pack(dialogues, turns, np.arange(len(turns) + 1))

    def recent(self, dialogues: Tokenized, ends: Ints) -> Windows:
        """For each end, the latest turns before it that fit, answering for the last."""
        running = offsets_of(self.sizes(dialogues))
        earliest = dialogues.dialogue_offsets[dialogues.turn_dialogues[ends - 1]]
        first = np.clip(np.searchsorted(running, running[ends] - (self.max_tokens - 1)), earliest, ends - 1)
        return Windows(first, ends - 1, ends, running[ends] - running[first] + 1)

    def cover(self, dialogues: Tokenized, wanted: Flags, *, look_ahead: bool = False) -> Windows:
        """Windows that answer for each wanted turn once, each opening with up to half a window of earlier turns.

        They count from the dialogue's start, so what a turn sees depends neither on later turns nor on `wanted`.
        """
        running = offsets_of(self.sizes(dialogues))
        room = self.max_tokens - 1
        earliest, last = dialogues.dialogue_offsets[:-1], dialogues.dialogue_offsets[1:]
        fresh, found = earliest, [np.empty((3, 0), np.int64)]
        while len(fresh):  # each round adds one window to every dialogue that is not yet covered
            reach = np.maximum(running[fresh] - room // 2, running[fresh + 1] - room)
            first = np.clip(np.searchsorted(running, reach), earliest, fresh)
            end = np.clip(np.searchsorted(running, running[first] + room, "right") - 1, fresh + 1, last)
            found.append(np.stack([first, fresh, end]))
            unfinished = end < last
            fresh, earliest, last = end[unfinished], earliest[unfinished], last[unfinished]
        first, fresh, end = np.concatenate(found, axis=1)
        wanted_end = np.maximum.accumulate(np.where(wanted, np.arange(len(wanted)) + 1, 0))[end - 1]
        useful = np.flatnonzero(wanted_end > fresh)
        end = end if look_ahead else wanted_end  # else nothing that is wanted can see the turns after it
        return Windows(first, fresh, end, running[end] - running[first] + 1)[useful[np.argsort(fresh[useful])]]

    def pack_windows(
        self, dialogues: Tokenized, windows: Windows, *, causal: bool = True
    ) -> tuple[Packed, Ints, Flags]:
        """The pack, the turn in each slot, and whether its window answers for that slot."""
        counts = windows.end - windows.first
        turns, sequence_slots = ranges(windows.first, counts), offsets_of(counts)
        answered = turns >= windows.fresh[owners(sequence_slots)]
        return self.pack(dialogues, turns, sequence_slots, causal=causal), turns, answered


def batches_by_tokens(sizes: Ints, tokens: int) -> list[Ints]:
    """Indexes in order, in runs of about so many tokens."""
    run = offsets_of(sizes)[:-1] // tokens
    return np.split(np.arange(len(sizes)), np.flatnonzero(np.diff(run)) + 1) if len(sizes) else []
