"""A pretraining batch in the making, which all objectives edit in turn so that each dialogue is encoded once.

A rank drafts its own share of the batch alone. What happens to a dialogue depends only on its row in the whole batch
and on the dialogue in the next row, so the number of ranks changes no result.
"""

from dataclasses import dataclass, field
from enum import IntEnum

import numpy as np

from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, offsets_of
from dialoguebert.models.packing import Packed, Packer
from dialoguebert.models.shuffling import Dice
from dialoguebert.models.tokenized import Tokenized

NONE = -1
"""No turn, no sequence, or no target."""


class Cut(IntEnum):
    """Where a context may end. Of those that the objectives ask for, the greatest holds."""

    WHEN_FULL = 0
    ANYWHERE = 1
    """Most dialogues end with the same few words, so what is asked of a last turn needs an earlier cut."""
    BEFORE_A_REPLY = 2


@dataclass(frozen=True)
class Share:
    """One rank's rows of a batch."""

    dialogues: Tokenized
    """Those of its rows, and then that of the next row, which only lends turns."""
    rows: Ints
    batch_size: int
    entropy: tuple[int, ...]


class Draft:
    """The batch as whole turns. Each dialogue is cropped to a context that ends at a random turn."""

    def __init__(self, share: Share, packer: Packer, cut: Cut, corruptions: list[str], *, causal: bool) -> None:
        self.share, self.dialogues, self.packer, self.causal = share, share.dialogues, packer, causal
        self.dice = Dice(share.entropy, share.rows)
        self.rows = np.arange(len(share.rows))
        self.sizes = packer.sizes(self.dialogues)
        first, last = self.dialogues.dialogue_offsets[:-2], self.dialogues.dialogue_offsets[1:-1]
        running = offsets_of(self.sizes)
        full = np.searchsorted(running, running[first] + packer.max_tokens - 1, "right") - 1
        bounds = {Cut.WHEN_FULL: (full, last), Cut.ANYWHERE: (first + 2, last), Cut.BEFORE_A_REPLY: (first, last - 1)}
        earliest, latest = np.clip(bounds[cut], first + 1, last)
        ends = self.between(earliest, latest + 1)
        starts = packer.recent(self.dialogues, ends).first
        grid = ends[:, None] + np.arange(-(ends - starts).max(), 0)

        self.original: Ints = np.where(grid >= starts[:, None], grid, NONE)
        """[dialogues, columns]: turns, aligned to the right."""
        self.context = self.original.copy()
        """The same, as the objectives leave it."""
        self.replies: Ints = np.where(self.present & (grid + 1 < last[:, None]), grid + 1, NONE)
        """The turn that followed each original one."""
        self.reserved: Flags = np.zeros(grid.shape, np.bool_)
        """The cells that an objective relies on, which no other may hide."""
        self.blanks: Flags = np.zeros(grid.shape, np.bool_)
        """The cells that a single mask stands for."""
        self.fate = np.array(["clean", *corruptions])[self.between(0, len(corruptions) + 1)]
        """The one corruption, if any, that each dialogue is to get."""
        self.companions: dict[str, Ints] = {}
        """[dialogues, places]: turns to encode on their own."""
        self.targets: dict[str, Ints] = {}
        """Each objective's own note on each dialogue."""

    @property
    def present(self) -> Flags:
        return np.asarray(self.context != NONE)

    @property
    def has_several_turns(self) -> Flags:
        return np.asarray(self.present.sum(axis=1) > 1)

    @property
    def hideable(self) -> Flags:
        """The cells that no objective relies on, and that see some other turn to be guessed from."""
        sees_others = self.present.cumsum(axis=1) > 1 if self.causal else self.has_several_turns[:, None]
        return np.asarray(self.present & sees_others & ~self.reserved & (self.sizes[self.context] > 1))

    def between(self, low: Ints | int, end: Ints | int) -> Ints:
        """A random number in `low:end` for each row."""
        return low + (self.dice.roll() * (end - low)).astype(np.int64)

    def pick(self, allowed: Flags) -> tuple[Ints, Flags]:
        """A random allowed column in each row, and whether the row had one."""
        counts = allowed.cumsum(axis=1)
        return (counts > self.between(0, counts[:, -1])[:, None]).argmax(axis=1), counts[:, -1] > 0

    def tokens_from(self) -> Ints:
        """For each cell, the tokens from there to the end of the context."""
        return np.cumsum((self.sizes[self.context] * self.present)[:, ::-1], axis=1)[:, ::-1]

    def replace(self, rows: Ints, columns: Ints, turns: Ints) -> None:
        """A longer turn may come in, and pushes the oldest ones out."""
        self.context[rows, columns] = turns
        self.context[self.tokens_from() >= self.packer.max_tokens] = NONE

    def pack(self) -> Batch:
        """Each dialogue's context, followed by its companions."""
        columns = self.context.shape[1]
        cells = np.column_stack([self.context, *self.companions.values()])
        filled = cells != NONE
        turn_counts = np.column_stack([self.present.sum(axis=1), filled[:, columns:]])
        exists = turn_counts > 0
        room = np.full(cells.shape, self.packer.max_turn_tokens)
        room[:, :columns][self.blanks] = 1
        packed = self.packer.pack(
            self.dialogues, cells[filled], offsets_of(turn_counts[exists]), causal=self.causal, room=room[filled]
        )
        edges = np.cumsum([1, *(each.shape[1] for each in self.companions.values())])
        contexts, *companions, _ = np.split(numbered(exists), edges, axis=1)
        slots = numbered(filled)[:, :columns]
        batch = Batch(self, packed, slots, contexts[:, 0], dict(zip(self.companions, companions, strict=True)))
        packed.input_ids[batch.text_of(self.blanks)] = self.packer.markers.mask
        return batch


def numbered(cells: Flags) -> Ints:
    """Counts the true cells row by row; the others get NONE."""
    return np.where(cells, np.cumsum(cells).reshape(cells.shape) - 1, NONE)


@dataclass
class Batch:
    """One rank's share of the batch, as tokens."""

    draft: Draft
    packed: Packed
    slots: Ints  # [dialogues, columns], the slot of each cell of the context
    contexts: Ints  # [dialogues], the sequence of each context
    companions: dict[str, Ints]  # [dialogues, places], the sequence of each companion
    token_targets: dict[str, Ints] = field(default_factory=dict)  # [tokens]

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return len(self.contexts)

    def roll(self) -> Floats:
        """A uniform number for each token."""
        return self.draft.dice.roll_each(np.append(self.packed.sequence_offsets[self.contexts], len(self.packed)))

    def text_of(self, cells: Flags) -> Flags:
        """The text tokens in some cells of the context."""
        chosen = np.zeros(len(self.packed.slot_roles), np.bool_)
        chosen[self.slots[cells]] = True
        return np.repeat(chosen, np.diff(self.packed.slot_offsets)) & self.packed.is_text

    def free_text(self) -> Flags:
        """The tokens that no objective has hidden or made a target yet."""
        untouched = [targets == NONE for targets in self.token_targets.values()]
        visible = self.packed.input_ids != self.draft.packer.markers.mask
        return np.asarray(np.all([self.packed.is_text, visible, *untouched], axis=0))
