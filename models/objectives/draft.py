"""A pretraining batch in the making, which all objectives edit in turn so that each dialogue is encoded once."""

from dataclasses import dataclass, field

import numpy as np

from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of
from dialoguebert.models.packing import Packed, Packer
from dialoguebert.models.tokenized import Tokenized

NONE = -1
"""No turn, no sequence, or no target."""


class Draft:
    """The batch as whole turns. Each dialogue is cropped to a context that ends at a random turn."""

    def __init__(
        self, dialogues: Tokenized, packer: Packer, rng: np.random.Generator, corruptions: list[str], keep_reply: bool
    ) -> None:
        self.dialogues, self.packer, self.rng = dialogues, packer, rng
        self.rows = np.arange(len(dialogues))
        self.sizes = packer.sizes(dialogues)
        first, last = dialogues.dialogue_offsets[:-1], dialogues.dialogue_offsets[1:]
        if keep_reply:
            # Not the last turn: most dialogues end with the same few words.
            ends = rng.integers(first + 1, np.maximum(last, first + 2))
        else:
            running = offsets_of(self.sizes)
            first_full = np.searchsorted(running, running[first] + packer.max_tokens - 1, "right") - 1
            ends = rng.integers(np.clip(first_full, first + 1, last), last + 1)
        windows = packer.recent(dialogues, ends)
        grid = ends[:, None] + np.arange(-(ends - windows.first).max(), 0)

        self.context: Ints = np.where(grid >= windows.first[:, None], grid, NONE)
        """[dialogues, columns]: turns, aligned to the right."""
        self.reply: Ints = np.where(ends < last, ends, NONE)
        """The turn after each context."""
        self.reserved: Flags = np.zeros(grid.shape, np.bool_)
        """The cells that an objective relies on, which no other may hide."""
        self.fate = np.array(["clean", *corruptions])[rng.integers(len(corruptions) + 1, size=len(dialogues))]
        """The one corruption, if any, that each dialogue is to get."""
        self.companions: dict[str, Ints] = {}
        """Turns to encode on their own, one or none for each dialogue."""
        self.targets: dict[str, Ints] = {}
        """Each objective's own note on each dialogue."""

    @property
    def present(self) -> Flags:
        return np.asarray(self.context != NONE)

    @property
    def has_several_turns(self) -> Flags:
        return np.asarray(self.present.sum(axis=1) > 1)

    def pick(self, allowed: Flags) -> tuple[Ints, Flags]:
        """A random allowed column in each row, and whether the row had one."""
        return np.where(allowed, self.rng.random(allowed.shape), -1).argmax(axis=1), np.asarray(allowed.any(axis=1))

    def tokens_from(self) -> Ints:
        """For each cell, the tokens from there to the end of the context."""
        return np.cumsum((self.sizes[self.context] * self.present)[:, ::-1], axis=1)[:, ::-1]

    def pack(self) -> "Batch":
        # A longer turn may have come in, and pushes the oldest ones out.
        context = np.where(self.tokens_from() < self.packer.max_tokens, self.context, NONE)
        cells = np.column_stack([context, *self.companions.values()])
        filled = cells != NONE
        turn_counts = np.column_stack([(context != NONE).sum(axis=1), filled[:, context.shape[1] :]])
        exists = turn_counts > 0
        return Batch(
            self,
            self.packer.pack(self.dialogues, cells[filled], offsets_of(turn_counts[exists])),
            slots=numbered(filled)[:, : context.shape[1]],
            sequences=dict(zip(["context", *self.companions], numbered(exists).T, strict=True)),
        )


def numbered(cells: Flags) -> Ints:
    """Counts the true cells row by row; the others get NONE."""
    return np.where(cells, np.cumsum(cells).reshape(cells.shape) - 1, NONE)


@dataclass
class Batch:
    """The batch as tokens. Every rank makes the same one and encodes a share, so their number changes no result."""

    draft: Draft
    packed: Packed
    slots: Ints  # [dialogues, columns], the slot of each cell of the context
    sequences: dict[str, Ints]  # [dialogues], the sequence of the context and of each companion
    token_targets: dict[str, Ints] = field(default_factory=dict)  # [tokens]

    def free_text(self) -> Flags:
        """The tokens that no objective has made a target yet."""
        untouched = [targets == NONE for targets in self.token_targets.values()]
        return np.asarray(np.all([self.packed.is_text, *untouched], axis=0))

    def hide_turns(self, name: str, columns: Ints) -> None:
        """Masks one turn of each context (none where the column is NONE), and makes its tokens targets."""
        rows = np.flatnonzero(columns != NONE)
        slots = self.slots[rows, columns[rows]]
        hidden = np.zeros(len(self.packed.slot_roles), np.bool_)
        hidden[slots[slots != NONE]] = True
        tokens = np.repeat(hidden, np.diff(self.packed.slot_offsets)) & self.packed.is_text
        self.token_targets[name] = np.where(tokens, self.packed.input_ids, NONE)
        self.packed.input_ids[tokens] = self.draft.packer.markers.mask

    def share(self, rank: int, ranks: int) -> "Share":
        """One of `ranks` runs of dialogues, with about equal tokens and at least one dialogue each."""
        offsets = self.packed.sequence_offsets
        firsts = np.append(self.sequences["context"], len(offsets) - 1)
        order = np.arange(ranks + 1)
        cuts = np.searchsorted(offsets[firsts], order * len(self.packed) // ranks)
        cuts = np.maximum.accumulate(np.minimum(cuts - order, len(firsts) - 1 - ranks)) + order
        first, end = firsts[cuts[rank : rank + 2]]
        dialogues, tokens = slice(*cuts[rank : rank + 2]), slice(offsets[first], offsets[end])
        return Share(self, self.packed.sequences(first, end), dialogues, tokens, first)


@dataclass(frozen=True)
class Share:
    batch: Batch
    packed: Packed
    dialogues: slice
    tokens: slice
    first_sequence: int

    @property
    def token_count(self) -> int:
        return len(self.packed)

    @property
    def dialogue_count(self) -> int:
        return int(self.dialogues.stop - self.dialogues.start)

    def own(self, chosen: Flags) -> Ints:
        """The chosen dialogues that are in this share, by their row in the whole batch."""
        return np.asarray(np.flatnonzero(chosen[self.dialogues]) + self.dialogues.start)
