"""What an encoder misses of a reply: whether it is written as its speaker writes, and whom it names.

An uncased tokenizer drops capitals, and a view of a group chat drops most names. These cues read the plain text.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import torch
from numpy.typing import NDArray
from scipy import sparse
from torch import nn

from dialoguebert.data_contracts.dialogue import flatten
from dialoguebert.data_contracts.ragged import Flags, Floats, Ints, offsets_of, owners, places, ranges, scramble
from dialoguebert.models.channel import NOBODY, Channel
from dialoguebert.models.lexical import bags, rarities, unit_rows

HABITS = (  # a model stores how common each is, so a change here is a change of its format
    *(r"^\p{Lu}", r"\p{Lu}", r"\bi\b", r"\bI\b", r"[.?!] \p{Lu}", r"[.?!] \p{Ll}"),
    *(r"[.。]$", r"\.\.|。。|…", r"[,，]", r"[?？]", r"[?!？！]{2}", r" [?!,]", r"  ", r"[:;=]-?[)(DPp]"),
    *(r"\pL['’]\pL", r"\b(dont|im|cant|doesnt|thats|didnt|ive)\b", r"\b(u|ur)\b", r"^[!/]", r"^.{0,15}$", r".{80}"),
)
HABIT_PRIOR = 10
"""A speaker is taken to have written so many average turns before their own."""
TRIGRAMS = 2**16
MOST_CHARACTERS, MOST_TEXTS, LATEST_TURNS = 500, 50_000, 12


class Cues(nn.Module):
    """Nothing here is trained by gradient: the buffers are counts from the training replies."""

    def __init__(self) -> None:
        super().__init__()
        self.habit_shares = nn.Buffer(torch.full((len(HABITS),), 0.5))
        self.trigram_rarity = nn.Buffer(torch.ones(TRIGRAMS))

    def fit(self, replies: pa.Array) -> None:
        sample = replies[:: -(-len(replies) // MOST_TEXTS)]
        self.habit_shares.copy_(torch.from_numpy((habits(sample).sum(axis=0) + 1) / (len(sample) + 2)))
        self.trigram_rarity.copy_(torch.from_numpy(rarities(*trigrams(sample), TRIGRAMS)))

    def forward(self, questions: pa.Table) -> Floats:  # [candidates, cues]
        """For each candidate: how well it fits its speaker's habits, whether it names someone, and how alike it is in
        spelling to the turns from its speaker, those to them, the latest ones and all of them."""
        channel, (candidates, offsets) = Channel.of(questions), flatten(questions["candidates"])
        texts, asked_in, rows = candidates.field("text"), owners(offsets), owners(channel.offsets)
        speakers = channel.people(pc.coalesce(candidates.field("speaker"), candidates.field("role"), "agent"), asked_in)
        is_latest = places(channel.offsets) >= np.diff(channel.offsets)[rows] - LATEST_TURNS
        rarity = self.trigram_rarity.cpu().numpy()
        context, spelling = bags(*trigrams(channel.texts), rarity), bags(*trigrams(texts), rarity).tocoo()

        def likeness(groups: Ints, wanted: Ints) -> Floats:
            sums = unit_rows(members(groups) @ context).sorted_indices()
            shared = sums[wanted[spelling.row], spelling.col] if spelling.nnz else 0
            return np.asarray(np.bincount(spelling.row, shared * spelling.data, len(texts)), np.float64)

        shown, earlier = np.split(habits(pa.concat_arrays([texts, channel.texts])), [len(texts)])
        usual, own = self.habit_shares.cpu().numpy(), members(channel.speakers)
        theirs = ((own @ earlier + HABIT_PRIOR * usual) / (own.sum(axis=1)[:, None] + HABIT_PRIOR))[speakers]
        columns = [
            np.log(np.where(shown, theirs / usual, (1 - theirs) / (1 - usual))).sum(axis=1),
            channel.names_another(texts, speakers, asked_in),
            likeness(channel.speakers, speakers),
            likeness(channel.addressees, speakers),
            likeness(np.where(is_latest, rows, NOBODY), asked_in),
            likeness(rows, asked_in),
        ]
        return np.column_stack(columns)


def members(groups: Ints) -> sparse.csr_array:  # [groups, turns]
    """Which turns each group has. The last row, which `NOBODY` indexes, is empty."""
    turns = np.flatnonzero(groups != NOBODY)
    return sparse.csr_array((np.ones(len(turns)), (groups[turns], turns)), (len(groups) + 1, len(groups)))


def habits(texts: pa.Array) -> Flags:  # [texts, habits]
    return np.column_stack([pc.match_substring_regex(texts, pattern) for pattern in HABITS])


def trigrams(texts: pa.Array) -> tuple[NDArray[np.int32], Ints]:
    """Each run of three characters, hashed, and the offsets of each text's runs."""
    clipped = pc.utf8_slice_codeunits(texts, 0, MOST_CHARACTERS)
    codes = np.frombuffer("".join(clipped.to_pylist()).encode("utf-32-le"), "<u4").astype(np.uint64)
    lengths = pc.utf8_length(clipped).to_numpy().astype(np.int64)
    counts = np.maximum(lengths - 2, 0)
    starts = ranges(offsets_of(lengths)[:-1], counts)
    keys = codes[starts] << np.uint64(42) | codes[starts + 1] << np.uint64(21) | codes[starts + 2]
    return (scramble(keys) % TRIGRAMS).astype(np.int32), offsets_of(counts)
