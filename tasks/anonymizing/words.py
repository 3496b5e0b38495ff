"""The words of a scan, and the features that the tagger reads from each distinct one."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from dialoguebert.data_contracts.ragged import Flags, Ints, offsets_of, owners, places, scramble
from dialoguebert.tasks.anonymizing.joined import Joined
from dialoguebert.tasks.anonymizing.lexicon import TRAITS, lexicon
from dialoguebert.tasks.anonymizing.scan import DIGIT, HAN, SIGN, SPACE, Scan

REACH = 3
"""The tagger reads this many words on each side of a suspect."""
GATE_WINDOW = 5
GAP = 2
"""Empty rows between stretches, as wide as the widest dilation, so that no stretch sees another."""
SHAPES = (
    r"^\p{Ll}+$",
    r"^\p{Lu}\p{Ll}+$",
    r"^\p{Lu}+$",
    r"^\p{Lu}.*\p{Ll}",
    r"^\p{Ll}",
    "^0",
    "^(19|20)[0-9][0-9]$",
    "^[0-9]+00$",
    "^[0-9]",
)
LENGTHS, TRIGRAMS, COMMON_WORDS = 13, 4096, 1500
FEATURE_SIZES = ((len(SHAPES) + 1) * LENGTHS, (len(SHAPES) + 1) * 2 ** (len(TRAITS) + 1), COMMON_WORDS + 1, TRIGRAMS)
PLACINGS = 16
NEVER_SUSPECT = 150
"""So many of the commonest words."""


@cache
def word_table() -> pl.DataFrame:
    traits = pl.sum_horizontal(pl.col(trait).cast(pl.Int64) * 2**bit for bit, trait in enumerate(TRAITS))
    return lexicon().select(
        "word", "rank", "vector", "ordinary", traits=traits, named=pl.col("given") | pl.col("family")
    )


@dataclass(frozen=True)
class Words:
    turn: Ints  # [words], as are the next four
    start: Ints
    end: Ints
    spelling: Ints
    placing: Ints
    """Bits: no space before it, first of its turn, last of its turn, and its turn has both cases."""
    suspect: Flags
    """Whether it could be part of a personal value at all. Most words cannot."""
    features: csr_array  # [spellings, features]
    vector: Ints  # [spellings], the row of each one's word vector; 0 for none

    @classmethod
    def of(cls, scan: Scan) -> Self:
        edges = np.flatnonzero(scan.breaks)
        classes = scan.classes[edges[:-1]]
        kept = np.flatnonzero(classes != SPACE)
        start, end, classes = edges[kept], edges[kept + 1], classes[kept]
        offsets = np.searchsorted(start, scan.lower.offsets)
        turn = owners(offsets)
        coded = Joined(scan.turns["text"].to_arrow()).slices(start, end).dictionary_encode()
        spelling = coded.indices.to_numpy().astype(np.int64)
        spellings = described(pl.Series(coded.dictionary))

        first = places(offsets) == 0
        glued = (start == np.roll(end, 1)) & ~first
        mixed_case = scan.turns["text"].str.contains(r"\p{Lu}\p{Ll}|I \p{Ll}").to_numpy()
        placing = glued + 2 * first + 4 * np.roll(first, -1) + 8 * mixed_case[turn]

        always, if_capital, ends_sentence = spellings.select("suspect", "capitalised", "ends_sentence").to_numpy().T
        opens_sentence = (first | np.roll(ends_sentence[spelling], 1)) & (np.diff(offsets)[turn] > 2)
        suspect = (
            always[spelling]
            | if_capital[spelling] & ~opens_sentence
            | (classes == DIGIT) & (glued | np.roll(glued & (classes != SIGN), -1))
        )
        mostly_chinese = np.bincount(turn, classes == HAN, len(offsets) - 1) * 3 > np.diff(offsets)
        vector = spellings["vector"].fill_null(0).to_numpy().astype(np.int64)
        return cls(turn, start, end, spelling, placing, suspect & ~mostly_chinese[turn], features_of(spellings), vector)

    def neighbours(self) -> tuple[Ints, Ints]:
        """The suspects, and [suspects, GATE_WINDOW] the spellings around each; one past the last where a turn ends."""
        suspects = np.flatnonzero(self.suspect)
        around = suspects[:, None] + np.arange(GATE_WINDOW) - GATE_WINDOW // 2
        turns, spellings = (np.pad(each, (0, GATE_WINDOW), constant_values=-1) for each in (self.turn, self.spelling))
        return suspects, np.where(turns[around] == self.turn[suspects, None], spellings[around], len(self.vector))

    def stretches(self, suspects: Ints) -> tuple[Ints, Ints, int]:
        """The words near these, the row of each when the stretches are laid out with gaps, and the row count."""
        around = (suspects[:, None] + np.arange(-REACH, REACH + 1)).clip(0, len(self.turn) - 1)
        near = np.zeros(len(self.turn), np.bool_)
        near[around[self.turn[around] == self.turn[suspects, None]]] = True
        chosen = np.flatnonzero(near)
        opens = (np.diff(chosen, prepend=-2) > 1) | (np.diff(self.turn[chosen], prepend=-1) > 0)
        rows = np.arange(len(chosen)) + GAP * np.cumsum(opens)
        return chosen, rows, len(chosen) + GAP * (int(opens.sum()) + 1)

    def bags(self, turns: int) -> csr_array:
        """[turns, spellings]: each turn's words, weighted so that long and short turns weigh alike."""
        counts = np.bincount(self.turn, minlength=turns)
        weights = (1 / np.sqrt(counts[self.turn])).astype(np.float32)
        return csr_array((weights, self.spelling, offsets_of(counts)), (turns, len(self.vector)))


def described(spellings: pl.Series) -> pl.DataFrame:
    """What the lexicon knows of each, its shape, and whether it is `suspect` anywhere or only where `capitalised`."""
    word, named = pl.col("word"), pl.col("named").fill_null(False)
    shape = pl.coalesce(*(pl.when(spellings.str.contains(each)).then(n) for n, each in enumerate(SHAPES)), len(SHAPES))
    known = pl.DataFrame({"word": spellings.str.to_lowercase()}).join(
        word_table(), "word", "left", maintain_order="left"
    )
    is_letters, is_rare = word.str.contains(r"^\pL\pL"), pl.col("rank").fill_null(COMMON_WORDS) >= NEVER_SUSPECT
    return known.with_columns(
        shape=shape,
        suspect=is_letters & is_rare & (~pl.col("ordinary").fill_null(False) | named) | word.str.contains("^[0-9]{3}"),
        capitalised=is_letters & shape.is_between(1, 3) & (is_rare | named),
        ends_sentence=word.is_in([".", "?", "!"]),
    )


def features_of(spellings: pl.DataFrame) -> csr_array:
    """Shape and length, shape and traits, identity if it is a common word, and letter trigrams."""
    known = pl.col("traits").fill_null(0) * 2 + pl.col("vector").is_not_null()
    whole = (
        spellings.select(
            length=pl.col("shape") * LENGTHS + pl.col("word").str.len_chars().clip(upper_bound=LENGTHS) - 1,
            traits=pl.col("shape") * 2 ** (len(TRAITS) + 1) + known,
            identity=pl.col("rank").fill_null(COMMON_WORDS).clip(upper_bound=COMMON_WORDS),
        )
        .cast(pl.Int64)
        .to_numpy()
    )
    bounded = Joined(("^" + spellings["word"].str.tail(20).str.replace_all("[0-9]", "0") + "$").to_arrow())
    letters, word = bounded.bytes.astype(np.uint64), owners(bounded.byte_offsets)
    inside = np.flatnonzero(word[2:] == word[:-2])
    trigrams = (
        scramble(letters[inside] << np.uint64(16) | letters[inside + 1] << np.uint64(8) | letters[inside + 2])
        % TRIGRAMS
    )

    firsts = offsets_of(np.array(FEATURE_SIZES))
    rows = np.concatenate([np.repeat(np.arange(len(whole)), 3), word[inside]])
    columns = np.concatenate([(whole + firsts[:3]).ravel(), trigrams.astype(np.int64) + firsts[3]])
    weights = np.concatenate([np.ones(whole.size), 1 / np.sqrt(np.diff(bounded.byte_offsets)[word[inside]])])
    return csr_array((weights.astype(np.float32), (rows, columns)), (len(whole), firsts[-1]))
